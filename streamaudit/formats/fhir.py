"""Finds who opened whose record in a FHIR R4 AuditEvent."""

import re
from collections.abc import Iterator
from typing import Any

from streamaudit.errors import RecordError

Node = dict[str, Any]

_ACTIONS = {"C": "create", "R": "read", "U": "update", "D": "delete", "E": "execute"}
_BREAK_GLASS_CODES = {"BTG", "ETREAT", "110127", "EMER"}
_PEOPLE = ("Practitioner/", "PractitionerRole/", "Person/", "RelatedPerson/", "Patient/")
_SYSTEMS = ("Device/", "Organization/")
_SYSTEM_ROLES = {"110150", "110152", "110153"}  # DICOM: application, destination, source
_PATIENT_ROLE = "1"
_REFERENCE = re.compile(r"(?:^|/)([A-Z][A-Za-z]+/[^/?#]+)(?:/_history/[^/]*)?/?$")


def bundle_entries(value: object) -> list[Any] | None:
    """The resources in a Bundle, or None if the value is not one."""
    if not isinstance(value, dict) or value.get("resourceType") != "Bundle":
        return None
    entries = value.get("entry", [])
    return [
        entry.get("resource", entry) if isinstance(entry, dict) else entry
        for entry in (entries if isinstance(entries, list) else [entries])
    ]


def accesses(resource: Node) -> list[Node]:
    """The fields of one event for each patient. With no patient, one whose patient is None."""
    if resource["resourceType"] == "OperationOutcome":  # servers add these to search results
        return []
    if resource["resourceType"] != "AuditEvent":
        raise RecordError("not_audit_event", "the FHIR resource is not an AuditEvent")
    agents = _nodes(resource, "agent")
    agent = _acting_agent(agents)
    marks = _codes(resource, "type", "subtype", "purposeOfEvent")
    marks = marks.union(*(_codes(each, "purposeOfUse") for each in agents))
    action = _text(resource, "action")
    fields = {
        "id": resource.get("id"),
        "time": resource.get("recorded"),
        "user": _agent_id(agent),
        "action": _ACTIONS.get(action or "", action),
        "break_glass": not marks.isdisjoint(_BREAK_GLASS_CODES),
        "attributes": {
            "event_type": " ".join(sorted(_codes(resource, "type"))),
            "event_subtype": " ".join(sorted(_codes(resource, "subtype"))),
            "outcome": _text(resource, "outcome"),
            "address": _text(_node(agent, "network"), "address"),
        },
    }
    patients = dict.fromkeys(_patients(resource)) or [None]
    return [fields | {"patient": patient} for patient in patients]


def _acting_agent(agents: list[Node]) -> Node:
    """The human, or else whoever is marked as requestor. The first agent is often neither."""
    ranked = []
    for agent in agents:
        codes = _codes(agent, "type", "role")
        reference = _reference(_node(agent, "who")) or ""
        requestor = agent.get("requestor") is True
        # A person's reference alone does not do: it may be the recipient of a disclosure.
        human = "humanuser" in codes or (requestor and reference.startswith(_PEOPLE))
        system = not human and (reference.startswith(_SYSTEMS) or bool(codes & _SYSTEM_ROLES))
        if (human or requestor) and _agent_id(agent):
            ranked.append(((not system, requestor, human), agent))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else {}


def _agent_id(agent: Node) -> str | None:
    who = _node(agent, "who")
    return _id(who) or _text(agent, "altId") or _text(agent, "name") or _text(who, "display")


def _patients(resource: Node) -> Iterator[str]:
    # R5 may name the patient only here, and such an access must not pass for a login.
    if patient := _id(_node(resource, "patient")):
        yield patient
    for entity in _nodes(resource, "entity"):
        what = _node(entity, "what")
        if (
            _PATIENT_ROLE in _codes(entity, "role")
            or (_reference(what) or "").startswith("Patient/")
            or what.get("type") == "Patient"
        ) and (patient := _id(what)):
            yield patient


def _id(target: Node) -> str | None:
    return _reference(target) or _text(_node(target, "identifier"), "value")


def _reference(target: Node) -> str | None:
    """`Patient/7`, also from a full URL or a versioned reference."""
    reference = _text(target, "reference")
    match = _REFERENCE.search(reference) if reference else None
    return match[1] if match else reference


def _codes(node: Node, *keys: str) -> set[str]:
    """The codes under the keys, each of which may hold one or many Codings or CodeableConcepts."""
    codes = set()
    for key in keys:
        for concept in _nodes(node, key):
            for coding in _nodes(concept, "coding") or [concept]:
                if code := _text(coding, "code"):
                    codes.add(code)
    return codes


def _nodes(node: Node, key: str) -> list[Node]:
    value = node.get(key)
    nodes = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(item, dict) for item in nodes):
        raise RecordError("bad_fhir", f"`{key}` should hold objects")
    return nodes


def _node(node: Node, key: str) -> Node:
    return next(iter(_nodes(node, key)), {})


def _text(node: Node, key: str) -> str | None:
    value = node.get(key)
    return (str(value).strip() or None) if type(value) in (str, int) else None
