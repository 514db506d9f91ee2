"""Charts, as SVG."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from datetime import UTC
from functools import wraps
from itertools import pairwise
from threading import Lock
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamaudit.mechanisms.intervals import Estimate, estimate_together
from streamaudit.mechanisms.loss import Counts, Floats
from streamaudit.mechanisms.regret import bound
from streamaudit.reports.assessment import Assessment
from streamaudit.reports.oversight import Workload
from streamaudit.simulation.bandits import EPSILONS, Experiments
from streamaudit.simulation.contest import Result

P = ParamSpec("P")

# Okabe and Ito's colours, which stay distinct to the colour-blind. Grey is for "others".
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#999999"]
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "streamaudit",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a94a0",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_WIDTH_INCHES = 9.5
_MOST_BARS = 130
_RATE_PERIODS = 8
_MOST_PANELS = 12
_drawing = Lock()  # matplotlib's style is global


def _svg(draw: Callable[P, Figure]) -> Callable[P, bytes]:
    @wraps(draw)
    def chart(*args: P.args, **kwargs: P.kwargs) -> bytes:
        with _drawing, mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
            output = io.BytesIO()
            draw(*args, **kwargs).savefig(output, format="svg", metadata=_NO_METADATA)
        return output.getvalue()

    return chart


@_svg
def quotas(assessment: Assessment) -> Figure:
    history = assessment.history
    edges = _edges(len(history), _MOST_BARS)
    means = np.add.reduceat(history.quotas, edges[:-1]) / np.diff(edges)[:, None]
    return _stacked(assessment, edges, means, "inspections per cycle")


@_svg
def findings(assessment: Assessment) -> Figure:
    history = assessment.history
    edges = _edges(len(history), _MOST_BARS)
    totals = history.violations.cumsum(axis=0)[edges[1:] - 1]
    return _stacked(assessment, edges, totals, "violations found so far")


@_svg
def rates(assessment: Assessment) -> Figure:
    """A panel for each of the most inspected types."""
    history, names = assessment.history, list(assessment.types)
    columns = _most_inspected(assessment, _MOST_PANELS)
    edges = _edges(len(history), _RATE_PERIODS)
    figure, panels = _panels(len(columns), height=1.8)
    for axes, column in zip(panels, columns, strict=True):
        estimates = [estimate_together(history[a:b], [column]).rate for a, b in pairwise(edges)]
        _band(axes, _times(assessment, edges), estimates)
        axes.set(title=names[column], ylim=(0, None))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        _date_axis(axes, most_ticks=5)
    return figure


@_svg
def regret(assessment: Assessment, by_cycle: list[Estimate]) -> Figure:
    edges = _edges(len(by_cycle), _MOST_BARS)
    figure, (axes,) = _panels(1, height=2.5)
    _band(axes, _times(assessment, edges), [by_cycle[row] for row in edges[1:] - 1])
    axes.axhline(0, color="#333c47", linewidth=0.8)
    settled = by_cycle[len(by_cycle) // 10 :]  # the first intervals would dwarf the rest
    low, high = min(0, *(e.low for e in settled)), max(1, *(e.high for e in settled))
    axes.set(ylabel="regret so far, in money", ylim=(1.1 * low, 1.1 * high))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    _date_axis(axes)
    return figure


@_svg
def running(assessment: Assessment, workload: Workload) -> Figure:
    edges = _edges(len(assessment.history), _MOST_BARS)
    times, (figure, panels) = _times(assessment, edges), _panels(3, height=2.2)

    def means(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, edges[:-1]) / np.diff(edges))

    titles = ("events per cycle", "still pending, by cycle", "spent, under the budget's line")
    for axes, title, values in zip(
        panels, titles, (workload.events, workload.pending, workload.spent), strict=True
    ):
        axes.stairs(means(values), times, fill=True, color=_COLOURS[4])
        axes.set(title=title, ylim=(0, max(values.max(), 1) * 1.1))
        axes.yaxis.set_major_locator(ticker.MaxNLocator(4, integer=True))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        _date_axis(axes, most_ticks=4)
        axes.margins(x=0.02)
    budgets = means(assessment.history.budgets)
    panels[2].stairs(budgets, times, baseline=None, color="#333c47")
    panels[2].set_ylim(0, max(budgets.max(), workload.spent.max(), 1) * 1.1)
    return figure


@_svg
def missed(assessment: Assessment) -> Figure:
    rows = {
        n: (t.found, t.missed)
        for n, t in assessment.types.items()
        if t.missed and not t.minimum_needed
    }
    figure, (axes,) = _panels(1, height=0.9 + 0.4 * len(rows))
    places, estimates = np.arange(len(rows)), [estimate for _, estimate in rows.values()]
    errors = np.maximum(
        [[e.value - e.low for e in estimates], [e.high - e.value for e in estimates]], 0
    )
    axes.barh(
        places - 0.2, [found for found, _ in rows.values()], 0.4, color=_COLOURS[0], label="found"
    )
    axes.barh(
        places + 0.2,
        [e.value for e in estimates],
        0.4,
        xerr=errors,
        color=_COLOURS[1],
        label="missed, estimated",
    )
    _by_type(axes, list(rows), "violations")
    figure.legend(loc="outside right upper")
    return figure


@_svg
def feedback(assessment: Assessment) -> Figure:
    figure, panels = _panels(len(assessment.feedback), height=1 + 0.3 * len(assessment.types))
    for axes, (channel, heard) in zip(panels, assessment.feedback.items(), strict=True):
        places = np.arange(len(heard))
        axes.barh(places, [h.asked for h in heard.values()], color=_COLOURS[4], label="asked")
        axes.barh(places, [h.answers for h in heard.values()], color=_COLOURS[0], label="answered")
        _by_type(axes, list(heard), "questions")
        axes.set_title(channel)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


@_svg
def contest(results: Sequence[Result]) -> Figure:
    staffs, budgets, mechanisms = (
        list(dict.fromkeys(getattr(result, name) for result in results))
        for name in ("staff", "budget", "mechanism")
    )
    figure, panels = _panels(len(staffs), height=2.8, share_y=True)
    width = 0.8 / len(mechanisms)
    for axes, staff in zip(panels, staffs, strict=True):
        for index, mechanism in enumerate(mechanisms):
            own = [r for r in results if (r.staff, r.mechanism) == (staff, mechanism)]
            places = np.arange(len(own)) - 0.4 + (index + 0.5) * width
            savings, errors = [r.saving for r in own], [r.saving_error for r in own]
            axes.bar(places, savings, width, yerr=errors, color=_COLOURS[index], label=mechanism)
        axes.set_xticks(range(len(budgets)), [f"{budget:,.10g}" for budget in budgets])
        axes.set(title=f"{staff} staff", xlabel="budget per cycle")
        axes.yaxis.set_major_formatter("{x:,.0f}")
    panels[0].set_ylabel("net saving")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


@_svg
def paper_figure_2() -> Figure:
    figure, (axes,) = _panels(1, height=3.2)
    cycles = np.geomspace(20, 5000, 80).round().astype(int)
    for colour, experts in zip(_COLOURS, (9, 125, 15_625), strict=False):
        for style, risk in (("-", 0.01), ("--", 0.1)):
            bounds = [bound(experts, count, risk) for count in cycles]
            axes.plot(cycles, bounds, style, color=colour, label=f"N = {experts:,}, ε = {risk}")
    axes.plot(1825, bound(9, 1825), "o", color="#333c47")
    axes.annotate("the paper's example: 0.29", (1825, bound(9, 1825)), (1000, 0.1))
    axes.set(
        xlabel="cycles, T", ylabel="bound on average scaled regret", xlim=(0, 5000), ylim=(0, 1.5)
    )
    axes.legend(ncols=3)
    return figure


@_svg
def regret_by_step(results: Experiments) -> Figure:
    figure, axes = _curves(results.steps, results.by_step)
    axes.set(xlabel="steps, T", ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return figure


@_svg
def regret_by_epsilon(results: Experiments) -> Figure:
    figure, axes = _curves(np.array(EPSILONS), results.by_epsilon)
    axes.set(xlabel="ε", xscale="log", yscale="log")
    axes.set_xticks(EPSILONS, [f"{epsilon:g}" for epsilon in EPSILONS])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter("{x:,.0f}")
    return figure


def _curves(places: Counts | Floats, curves: dict[str, Floats]) -> tuple[Figure, Axes]:
    figure, (axes,) = _panels(1, height=3.2)
    for colour, (name, values) in zip(_COLOURS, curves.items(), strict=False):
        is_bound = name in ("lower bound", "corollary")
        axes.plot(places, values, "--" if is_bound else "-", color=colour, label=name)
    axes.set_ylabel("mean regret")
    figure.legend(loc="outside right upper")
    return figure, axes


def _panels(count: int, height: float, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    figure = Figure((_WIDTH_INCHES, height * down))
    panels = list(figure.subplots(down, across, squeeze=False, sharey=share_y).flat)
    for unused in panels[count:]:
        unused.remove()
    return figure, panels[:count]


def _by_type(axes: Axes, names: list[str], label: str) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.grid(False)
    axes.set_xlabel(label)


def _stacked(assessment: Assessment, edges: Counts, table: Counts | Floats, label: str) -> Figure:
    names = list(assessment.types)
    shown = _most_inspected(assessment, len(_COLOURS) - (len(names) > len(_COLOURS)))
    layers = [(names[column], table[:, column]) for column in shown]
    if len(shown) < len(names):
        layers.append(("others", np.delete(table, shown, axis=1).sum(axis=1)))
    figure, (axes,) = _panels(1, height=2.6)
    heights = [np.append(values, values[-1]) for _, values in layers]
    areas = axes.stackplot(
        _times(assessment, edges), heights, colors=_COLOURS, step="post", linewidth=0
    )
    figure.legend(areas[::-1], [name for name, _ in layers][::-1], loc="outside right upper")
    axes.set(ylabel=label, ylim=(0, max(table.sum(axis=1).max(), 1) * 1.05))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
    _date_axis(axes)
    return figure


def _band(axes: Axes, times: Floats, estimates: Sequence[Estimate | None]) -> None:
    rows = [(e.value, e.low, e.high) if e else (math.nan,) * 3 for e in estimates]
    value, low, high = np.repeat(rows, 2, axis=0).T
    steps = np.repeat(times, 2)[1:-1]
    axes.fill_between(steps, low, high, color=_COLOURS[0], alpha=0.18, linewidth=0)
    axes.plot(steps, value, color=_COLOURS[0], linewidth=1.4)
    axes.set_xlim(times[0], times[-1])


def _most_inspected(assessment: Assessment, most: int) -> list[int]:
    return sorted(np.argsort(-assessment.history.quotas.sum(axis=0), kind="stable")[:most].tolist())


def _edges(cycles: int, most: int) -> Counts:
    """The rows at which up to `most` equal runs of cycles start, and the end of the last."""
    return np.append(np.arange(0, cycles, math.ceil(cycles / most)), cycles)


def _times(assessment: Assessment, edges: Counts) -> Floats:
    """Local wall times, as days since the epoch."""
    moments = [*assessment.starts, assessment.end]
    return np.array([moments[row].replace(tzinfo=UTC).timestamp() / 86_400 for row in edges])


def _date_axis(axes: Axes, most_ticks: int = 10) -> None:
    locator = dates.AutoDateLocator(minticks=2, maxticks=most_ticks + 2)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    axes.margins(x=0)
