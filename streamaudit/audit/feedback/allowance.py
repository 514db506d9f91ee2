"""Who may still be asked: within their ε budget, and never twice about one user and patient."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import sqlalchemy as sa

from streamaudit.audit.audit import Audit
from streamaudit.audit.calendar import Cycle
from streamaudit.config.feedback import Channel
from streamaudit.store import tables
from streamaudit.store.ledger import Ledger

Case = dict[str, Any]

_CASES_AT_ONCE = 500
_ROUNDING = 1e-9


class Allowance:
    """For one close. People are known by keyed digests, which outlast retention."""

    def __init__(self, audit: Audit, ledger: Ledger, cycle: Cycle) -> None:
        self._key, self._ledger, self._cycle = audit.key, ledger, cycle
        self._budget = audit.config.privacy.epsilon_budget
        asked = tables.askings.c
        recent = (
            sa.select(asked.person, sa.func.sum(asked.epsilon))
            .where(asked.cycle_start > cycle.start - audit.config.privacy.period)
            .group_by(asked.person)
        )
        self._spent: dict[str, float] = defaultdict(float, iter(ledger.select(recent)))
        self.askings: dict[str, dict[str, object]] = {}
        """The new rows of `askings`, by subject."""

    def permitted(self, channel: Channel, cases: Iterable[Case]) -> Iterator[Case]:
        """Each is judged only as it is taken, so `charge` for one may rule out the next."""

        def can_afford(case: Case) -> bool:
            spent = self._spent[self._person(case[channel.audience])]
            return spent + channel.epsilon <= self._budget + _ROUNDING

        affordable = filter(can_afford, cases)
        while some := list(islice(affordable, _CASES_AT_ONCE)):
            subjects = [self._subject(channel.audience, case) for case in some]
            earlier = self._ledger.existing(tables.askings.c.subject, subjects)
            for subject, case in zip(subjects, some, strict=True):
                if subject not in earlier and subject not in self.askings and can_afford(case):
                    yield case

    def charge(self, audience: str, case: Case, epsilon: float) -> None:
        """Asking spends the budget, whether or not an answer comes."""
        person, subject = self._person(case[audience]), self._subject(audience, case)
        self._spent[person] += epsilon
        self.askings[subject] = {
            "subject": subject,
            "person": person,
            "epsilon": epsilon,
            "cycle_start": self._cycle.start,
        }

    def _person(self, person: str) -> str:
        return self._key.digest("person", person)[:32]

    def _subject(self, audience: str, case: Case) -> str:
        return self._key.digest("subject", case[audience], case["user"], case["patient"])[:32]
