"""Where a simulation's volumes and rates come from: a file, or assumptions."""

from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from streamaudit.config import Config
from streamaudit.config.values import DAY, Count, Share
from streamaudit.errors import ConfigError
from streamaudit.mechanisms.estimators import RankedRecommender
from streamaudit.mechanisms.loss import Floats
from streamaudit.simulation.world import Scenario
from streamaudit.toml_file import Section, load_settings, suggestion

_A_MONDAY = date(2001, 1, 1)


class TypeScenario(Section):
    name: str
    cases: float = Field(ge=0, le=1e8, strict=True)
    """The mean number in a cycle."""
    rate: Share
    """The share of them that are violations."""


class ScenarioFile(Section):
    """A hospital for `simulate`."""

    types: tuple[TypeScenario, ...]
    weekend: Annotated[float, Field(ge=0, le=10, strict=True)] = 1
    """With daily cycles: Saturday's and Sunday's volume, as a share of a weekday's."""
    verdict_delay: Count = 0
    """Verdicts come up to this many cycles late."""
    investigation_delay: Count = 0
    """Confirming a violation takes up to this many more."""
    verdicts_lost: Share = 0
    """The share of verdicts that never come."""
    recommender: Literal["uniform", "ranked"] = "uniform"
    """`ranked` is the paper's model of a tool that puts likely violations first."""
    beta: Annotated[float, Field(gt=0, lt=1)] | None = None
    """How slowly the ranked recommender's yield falls. By default `1 - 1/cases`."""


def from_file(config: Config, path: Path) -> Scenario:
    given = load_settings(path, ScenarioFile)
    by_name = {entry.name: entry for entry in given.types}
    for name in by_name.keys() - config.type_names:
        hint = suggestion(name, config.type_names)
        raise ConfigError(f"{path}: types: the configuration has no type named {name}{hint}")
    if sorted(entry.name for entry in given.types) != sorted(config.type_names):
        raise ConfigError(f"{path}: types: give each of {', '.join(config.type_names)} once")
    if given.beta and given.recommender != "ranked":
        raise ConfigError(f'{path}: beta: goes only with recommender = "ranked"')
    cases, rates = np.array([(by_name[n].cases, by_name[n].rate) for n in config.type_names]).T
    return Scenario(
        *_week(config, cases, given.weekend),
        rates=rates,
        verdict_delay=given.verdict_delay,
        investigation_delay=given.investigation_delay,
        verdicts_lost=given.verdicts_lost,
        recommender=RankedRecommender(given.beta) if given.recommender == "ranked" else None,
    )


def assumed(config: Config) -> Scenario:
    """Small types with rates from 8% down to 0.2%, and a large last one with few violations."""
    flagged = len(config.types) - 1
    rates = np.append(np.geomspace(0.08, 0.002, flagged), 0.0002)
    return Scenario(*_week(config, np.array([60.0] * flagged + [20_000]), weekend=1), rates=rates)


def _week(config: Config, cases: Floats, weekend: float) -> tuple[Floats, Floats]:
    if config.cycle.length != DAY:
        return cases[None], np.array([config.audit.budget])
    budgets = [config.audit.budget_on(_A_MONDAY + timedelta(days)) for days in range(7)]
    return np.outer([1] * 5 + [weekend] * 2, cases), np.array(budgets)
