"""The ids under which an auditor may themselves be a case's user or patient."""

from functools import lru_cache

import pyarrow as pa
import sqlalchemy as sa

from streamaudit.audit.casebook import Casebook
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger
from streamaudit.store.state import State


def own_ids(book: Casebook, ledger: Ledger, auditor: str) -> dict[str, set[str]]:
    """For `user` and `patient`, in lower case: by name, account, crosswalk and directory."""
    name, crosswalk, last = auditor.lower(), book.crosswalk(ledger), ledger.last_cycle()
    account = ledger.select(sa.select(tables.accounts).filter_by(name=name)).first()
    users, patients = {name}, {name}
    if account:
        users.update(filter(None, [account.user_id]))
        patients.update(filter(None, [account.patient_id]))
    users = crosswalk.linked("user", users)
    if last and (listed := last.directory.get("patients")):
        employees = _employees(book.state, listed)
        patients.update(patient for user in users for patient in employees.get(user, []))
    return {"user": users, "patient": crosswalk.linked("patient", patients)}


@lru_cache(1)
def _employees(state: State, patients_file: str) -> dict[str, list[str]]:
    """By user: their own ids as patients, if the patients table has an `employee_id`."""
    by_user: dict[str, list[str]] = {}
    if "employee_id" in state.archive.columns(patients_file):
        schema = pa.schema({"id": pa.string(), "employee_id": pa.string()})
        for row in state.archive.read([patients_file], schema).drop_null().to_pylist():
            by_user.setdefault(row["employee_id"].lower(), []).append(row["id"])
    return by_user
