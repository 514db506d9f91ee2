"""Draws a close's questions, and opens a tally for each channel and type that is asked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa

from streamaudit.audit.audit import Audit
from streamaudit.audit.calendar import Cycle
from streamaudit.audit.classify.cases import count_types
from streamaudit.audit.closing.draw import shuffled
from streamaudit.audit.feedback.allowance import Allowance, Case
from streamaudit.audit.feedback.tallies import load_tallies, remembered
from streamaudit.audit.feedback.tokens import question_token, token_digest
from streamaudit.audit.intake.filing import shelf
from streamaudit.config.feedback import Channel
from streamaudit.model import Question
from streamaudit.privacy.allotment import Allotment, corruption
from streamaudit.randomized_response import RandomizedResponse
from streamaudit.store import tables
from streamaudit.store.archive import ArchivedFile
from streamaudit.store.ledger import Ledger
from streamaudit.times import to_micros

QUESTION_SCHEMA = pa.schema({"question": pa.string()})


@dataclass
class Asking:
    """One close's questions, before any of it is recorded."""

    questions: list[Question] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    """By token. A question does not tell its type."""
    askings: list[dict[str, object]] = field(default_factory=list)
    file: ArchivedFile | None = None


def draw_questions(
    audit: Audit,
    ledger: Ledger,
    cycle: Cycle,
    cases: pa.Table,
    published: Sequence[Question] | None,
) -> Asking:
    """After a restore, what was `published` stands, and nothing more is asked."""
    asking = Asking()
    if not (audit.config.channels or published):
        return asking
    allowance = Allowance(audit, ledger, cycle)
    if published is None:
        for channel in audit.config.channels:
            for case in _draw(audit, ledger, channel, cycle, cases, allowance):
                asking.questions.append(_question(audit, channel, cycle, case))
                asking.types[asking.questions[-1].token] = case["type"]
    else:
        types = {(case["user"], case["patient"]): case["type"] for case in cases.to_pylist()}
        for question in published:
            allowance.charge(question.audience, vars(question), question.epsilon)
            asking.questions.append(question)
            if name := types.get((question.user, question.patient)):
                asking.types[question.token] = name
    # In the order of the draw, questions would show their types.
    asking.questions.sort(key=lambda question: question.token)
    asking.askings = [row for _, row in sorted(allowance.askings.items())]
    if asking.questions:
        messages = pa.table(
            [[q.model_dump_json() for q in asking.questions]], schema=QUESTION_SCHEMA
        )
        asking.file = audit.state.archive.write(f"questions/{shelf(cycle)}", messages)
    return asking


def record_questions(audit: Audit, ledger: Ledger, cycle: Cycle, asking: Asking) -> None:
    ledger.insert(tables.askings, asking.askings)
    for channel in audit.config.channels:
        asked = [
            q for q in asking.questions if q.channel == channel.name and q.token in asking.types
        ]
        if not asked:
            continue
        place = {"channel": channel.name, "cycle": cycle.number}
        terms = {
            "epsilon": asked[0].epsilon,
            "text": asked[0].text,
            "expires": asked[0].expires,
            "suspicious_answer": channel.suspicious_answer == "yes",
        }
        as_asked = channel.model_copy(update={"epsilon": asked[0].epsilon})
        for name, count in sorted(Counter(asking.types[q.token] for q in asked).items()):
            assumed = corruption(as_asked, name)
            tally = {"type": name, "asked": count, "answers": 0, "suspicious": 0}
            chances = {"if_clean": assumed.if_no, "if_violation": assumed.if_yes}
            ledger.insert(tables.open_tallies, [place | terms | tally | chances])
        ledger.insert(
            tables.tokens,
            [
                place
                | {"digest": token_digest(audit.key, q.token), "spent": False}
                | {"type": asking.types[q.token]}
                for q in asked
            ],
        )


def _draw(
    audit: Audit,
    ledger: Ledger,
    channel: Channel,
    cycle: Cycle,
    cases: pa.Table,
    allowance: Allowance,
) -> Iterator[Case]:
    """Where a type runs out of people to ask, the rest of its share is allotted again."""
    names, counts = audit.config.type_names, count_types(cases)
    secret = audit.key.digest("questions", channel.name, to_micros(cycle.start))
    tallies = load_tallies(ledger, channel.name, names, remembered(audit.config, ledger))
    seed = int(audit.key.digest("allotment", channel.name, to_micros(cycle.start)), 16)
    allotment = Allotment(channel, names, tallies, seed)
    queues = [
        allowance.permitted(channel, in_order)
        for in_order in shuffled(cases, names, secret, audit.engine)
    ]
    room, left = np.array([counts[name] for name in names]), channel.questions
    while left and room.any():
        for column, wanted in enumerate(allotment.allot(left, room).tolist()):
            found = 0
            for case in islice(queues[column], wanted):
                allowance.charge(channel.audience, case, channel.epsilon)
                found += 1
                yield case
            room[column] = room[column] - found if found == wanted else 0
            left -= found


def _question(audit: Audit, channel: Channel, cycle: Cycle, case: Case) -> Question:
    coin, url = RandomizedResponse(channel.epsilon), audit.config.privacy.answer_url
    user, patient = case["user"], case["patient"]
    token = question_token(audit.key, channel.name, cycle, user, patient, coin.flipping_sides)
    return Question(
        token=token,
        channel=channel.name,
        audience=channel.audience,
        cycle=cycle.start.astimezone(audit.calendar.zone),
        user=user,
        patient=patient,
        text=channel.text,
        epsilon=coin.epsilon,
        expires=(audit.clock() + channel.expires).replace(microsecond=0),
        url=url and f"{url}#{token}",  # a browser sends no fragment, so no log holds the token
    )
