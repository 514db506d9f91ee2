"""`replay`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamaudit.cli import options

if TYPE_CHECKING:
    from streamaudit.audit.replay import Summary


@click.command()
@click.argument("paths", nargs=-1, type=options.PATH, metavar="FILE...")
@options.config
@options.state
@options.key_file
@click.option("--verdicts", type=options.PATH, metavar="FILE", help="Auditors' verdicts to record.")
@click.option(
    "--known-violations",
    type=options.PATH,
    metavar="FILE",
    help="Cases (time, user, patient) from which to simulate a verdict on each inspection.",
)
@click.option("--until", metavar="TIME", help="Close only the cycles that end by this time.")
@click.option("--accept-late", is_flag=True, help="Take events more than seven cycles late.")
@click.option("--publish", is_flag=True, help="Let the daemon publish these inspections.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")
def replay(
    paths: tuple[Path, ...],
    config_path: Path,
    folder: Path,
    key_file: Path | None,
    verdicts: Path | None,
    known_violations: Path | None,
    until: str | None,
    accept_late: bool,
    publish: bool,
    as_json: bool,
) -> None:
    """Audit historical logs, adding to the state."""
    from streamaudit.audit.audit import open_audit, wall_clock
    from streamaudit.audit.replay import Replay
    from streamaudit.cli.terminal import Terminal
    from streamaudit.config import load_config
    from streamaudit.formats.files import read_messages
    from streamaudit.formats.messages import Messages, Reading
    from streamaudit.formats.text_file import TextFile
    from streamaudit.model import KnownViolation, Verdict
    from streamaudit.store.key import Key

    if not (paths or verdicts or until):
        raise click.UsageError("give a FILE of events, --verdicts or --until")
    config = load_config(config_path)
    reading = Reading.of(config, wall_clock())
    try:
        last = reading.time(until) if until else None
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--until") from None
    key = Key.read(key_file) if key_file else None

    with Terminal() as terminal:
        batches = terminal.read_events(paths, reading)
        given = read_messages(TextFile(verdicts), Verdict, reading) if verdicts else Messages()
        known = None
        if known_violations:
            known = read_messages(TextFile(known_violations), KnownViolation, reading)
        with open_audit(config, folder, key) as audit:
            summary = Replay(
                audit, given, known, last, accept_late, publish, terminal.progress, terminal.rejects
            ).run(batches)
    for warning in summary.warnings():
        terminal.say(f"warning: {warning}")
    if summary.rejected:
        terminal.say(f"`streamaudit export rejects --state {folder}` lists every rejected record")
    _print(summary, as_json)
    if summary.rejected:
        raise SystemExit(options.SOME_REJECTED)


def _print(summary: "Summary", as_json: bool) -> None:
    counts = {
        "events": summary.events.stored,
        "duplicates": summary.events.duplicate,
        "skipped": summary.events.skipped,
        "rejected": summary.rejected,
        "late": summary.events.late,
        "cycles_closed": summary.cycles_closed,
        "cycles_open": summary.cycles_open,
        "over_budget": summary.over_budget,
        "rule_errors": summary.doubts.rule_errors.total(),
        "inspections": summary.inspections,
        "verdicts": summary.verdicts,
        "violations": summary.violations,
    }
    if as_json:
        click.echo(json.dumps(counts | {"simulated": summary.simulated}))
        return
    for name, count in counts.items():
        click.echo(f"{name.replace('_', ' '):<14}{count:>12,}")
    if summary.simulated:
        click.echo("The verdicts in this state are simulated.")
