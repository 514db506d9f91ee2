"""A seeded synthetic hospital: staff on shifts, patients on wards, and planted snooping."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamaudit.audit.calendar import Cycle
from streamaudit.formats.batch import EVENT_SCHEMA
from streamaudit.times import to_micros

Indices = NDArray[np.int64]

_DEPARTMENTS = (
    "cardiology", "emergency", "geriatrics", "intensive_care", "maternity", "neurology",
    "oncology", "orthopaedics", "paediatrics", "psychiatry", "radiology", "surgery",
)  # fmt: skip
_SHIFTS = ("night", "day", "evening")  # thirds of the day, from midnight
_ACTIONS = ("read", "read", "read", "read", "update", "create", "print")
_SYLLABLES = ("bar", "den", "fol", "gri", "hal", "kes", "lom", "mir", "nov", "pel", "ros", "tav")
_CASES_PER_SHIFT = 9
_BREAK_GLASS_SHARE = 0.004
# Violations a day for each thousand staff, by whose record is opened.
_SNOOPING = {
    "vip": 0.5,
    "break_glass": 0.2,
    "relative": 2,
    "coworker": 4,
    "neighbour": 0.3,
    "any": 1,
}


@dataclass(frozen=True)
class Day:
    events: pa.Table
    violations: pa.Table
    """The `time`, `user` and `patient` of each planted violation."""


class Hospital:
    def __init__(self, seed: int, staff: int = 1500, patients_per_staff: int = 40) -> None:
        self._seed = seed
        random = np.random.default_rng([seed, 0])
        patients = staff * patients_per_staff
        self._department = random.integers(len(_DEPARTMENTS), size=staff)
        self._shift = random.choice(len(_SHIFTS), staff, p=[0.2, 0.5, 0.3])
        # The first patients are the staff themselves, so one row gives both a name and a home.
        names = ["".join(parts).title() for parts in product(_SYLLABLES, repeat=3)]
        popularity = 1 / (np.arange(len(names)) + 8)
        self._surname = random.choice(len(names), patients, p=popularity / popularity.sum())
        self._street = random.integers(250, size=patients)
        self._vip = random.random(patients) < 0.003
        self._admissions = random.permutation(patients)

        user_ids, patient_ids = _ids("u", staff), _ids("p", patients)
        surnames = pa.array(random.permutation(names)).take(self._surname)
        streets = _ids("street-", 250).take(self._street)
        self.staff = pa.table(
            {
                "id": user_ids,
                "surname": surnames[:staff],
                "street": streets[:staff],
                "department": pa.array(_DEPARTMENTS).take(self._department),
                "shift": pa.array(_SHIFTS).take(self._shift),
            }
        )
        employees = pa.concat_arrays([user_ids, pa.nulls(patients - staff, pa.string())])
        self.patients = pa.table(
            {
                "id": patient_ids,
                "surname": surnames,
                "street": streets,
                "vip": self._vip,
                "employee_id": employees,
            }
        )

    def day(self, number: int, cycle: Cycle) -> Day:
        """Day `number`, of which 0 is a Monday, fitted into a cycle of any length."""
        random = np.random.default_rng([self._seed, 1, number])
        on_duty = np.flatnonzero(random.random(len(self.staff)) < (0.45 if number % 7 > 4 else 0.8))
        carers, cared_for = self._care(number, on_duty, random)
        snoopers, victims, forced = self._snooping(on_duty, random)
        users, patients = np.append(carers, snoopers), np.append(cared_for, victims)
        break_glass = np.append(random.random(len(carers)) < _BREAK_GLASS_SHARE, forced)

        # A visit to a record starts within the user's shift, and has a few events.
        starts = (self._shift[users] + 0.98 * random.random(len(users))) / len(_SHIFTS)
        visits = np.repeat(np.arange(len(users)), random.geometric(0.4, len(users)))
        moments = starts[visits] + random.random(len(visits)) / 200
        order = np.argsort(moments)
        visits, moments = visits[order], moments[order]
        workstations = _ids("ws-", 400).take(users[visits] % 400)
        events = {
            "id": _ids(f"e{number}-", len(visits)),
            "time": _times(cycle, moments),
            "user": self.staff["id"].take(users[visits]),
            "patient": self.patients["id"].take(patients[visits]),
            "type": pa.nulls(len(visits), pa.string()),
            "action": pa.array(_ACTIONS).take(random.integers(len(_ACTIONS), size=len(visits))),
            "break_glass": break_glass[visits],
            "attributes": pa.MapArray.from_arrays(
                np.arange(len(visits) + 1), pa.repeat("workstation", len(visits)), workstations
            ),
        }
        violations = {
            "time": _times(cycle, starts[len(carers) :]),
            "user": self.staff["id"].take(snoopers),
            "patient": self.patients["id"].take(victims),
        }
        return Day(pa.table(events, schema=EVENT_SCHEMA), pa.table(violations))

    def _care(
        self, number: int, on_duty: Indices, random: np.random.Generator
    ) -> tuple[Indices, Indices]:
        """Staff open the records of their own ward, on which a patient stays for four days."""
        users = np.repeat(on_duty, random.poisson(_CASES_PER_SHIFT, len(on_duty)))
        beds = len(self.staff) // 4
        places = number * (beds // 4) + random.integers(beds, size=len(users))
        admissions = (places * len(_DEPARTMENTS) + self._department[users]) % len(self.patients)
        return users, self._admissions[admissions]

    def _snooping(
        self, on_duty: Indices, random: np.random.Generator
    ) -> tuple[Indices, Indices, NDArray[np.bool_]]:
        planted: dict[tuple[int, int], bool] = {}
        for motive, rate in _SNOOPING.items():
            for user in random.choice(on_duty, random.poisson(rate * len(self.staff) / 1000)):
                targets = np.flatnonzero(self._tempting(motive, user))
                if len(targets := targets[targets != user]):
                    planted[user, random.choice(targets)] = motive == "break_glass"
        users, patients = np.array(list(planted), np.int64).reshape(-1, 2).T
        return users, patients, np.array(list(planted.values()), bool)

    def _tempting(self, motive: str, user: int) -> NDArray[np.bool_]:
        match motive:
            case "vip":
                return self._vip
            case "relative":
                return np.isin(self._surname, self._surname[user])
            case "neighbour":
                return np.isin(self._street, self._street[user])
            case "coworker":
                return np.ones(len(self.staff), bool)
        return np.ones(len(self.patients), bool)


def _ids(prefix: str, count: int) -> pa.Array:
    numbers = pc.utf8_lpad(pa.arange(1, count + 1).cast(pa.string()), len(str(count)), "0")
    return pc.binary_join_element_wise(prefix, numbers, "")


def _times(cycle: Cycle, fractions: NDArray[np.float64]) -> pa.Array:
    start, end = to_micros(cycle.start), to_micros(cycle.end)
    micros = start + (fractions * (end - start)).astype(np.int64) // 1000 * 1000
    return pa.array(micros, EVENT_SCHEMA.field("time").type)
