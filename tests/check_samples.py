"""Holds the readers to public audit files, which are not part of this project.

`.ci/run` runs this file, with the samples' folder in STREAMAUDIT_SAMPLES.
"""

import os
from datetime import datetime
from pathlib import Path

import pytest
from support import json_lines

SAMPLES = Path(os.environ["STREAMAUDIT_SAMPLES"])
LABELS = [
    label
    for label in json_lines((SAMPLES / "expected.jsonl").read_text())
    if label["file"].startswith(("fhir/r4-", "fhir/balp-"))
]


def outcomes(labels):
    records = [record for label in labels for record in label["events"]]
    accesses = {
        (datetime.fromisoformat(record["time"]), record["user"], patient, record["break_glass"])
        for record in records
        if record["user"]
        for patient in record["patients"]
    }
    skipped = sum(not record["patients"] for record in records)
    return accesses, skipped, sum(bool(r["patients"]) and not r["user"] for r in records)


@pytest.mark.parametrize(
    "labels",
    [*([label] for label in LABELS), LABELS],
    ids=lambda some: f"{some[0]['file']}+{len(some) - 1}",
)
def test_replay_agrees_with_the_labels(site, labels):
    accesses, skipped, rejected = outcomes(labels)
    summary = site.replay(
        *(SAMPLES / label["file"] for label in labels), exit_code=3 * bool(rejected)
    )
    assert {
        (
            datetime.fromisoformat(found["time"]),
            found["user"],
            found["patient"],
            found["break_glass"],
        )
        for found in site.export("events")
    } == accesses
    assert (summary["skipped"], summary["rejected"]) == (skipped, rejected)
    assert [reject["reason"] for reject in site.export("rejects")] == ["no_user"] * rejected
    drawn = {
        (inspection["user"], inspection["patient"]) for inspection in site.export("inspections")
    }
    assert bool(drawn) == bool(accesses)
    assert drawn <= {(user, patient) for _, user, patient, _ in accesses}
