"""The `streamaudit` command. Each subcommand imports the heavy libraries only when it runs."""

import os
import sys
import traceback
from typing import Any

import click

from streamaudit.cli import configure, demo, export, replay, report, run
from streamaudit.errors import ConfigError, StreamauditError


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().main(*args, **kwargs)
        except Exception as error:
            if os.environ.get("STREAMAUDIT_DEBUG"):
                raise
            click.echo(f"error: {_describe(error)}", err=True)
            sys.exit(2 if isinstance(error, ConfigError) else 1)


@click.group(
    "streamaudit",
    cls=_Commands,
    commands=[
        demo.demo,
        configure.init,
        configure.check_config,
        replay.replay,
        run.run,
        report.report,
        report.simulate,
        export.export,
        export.convert,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done; 1 failed; 2 wrong usage or configuration; "
    "3 done, but some records were rejected.",
)
@click.version_option(package_name="streamaudit")
def main() -> None:
    """Decide which accesses to patient records the auditors should review."""


def _describe(error: Exception) -> str:
    if isinstance(error, StreamauditError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    # A library's message may quote patient data, so only its type and place are shown.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"unexpected {type(error).__name__} in {frame.name}; "
        "set STREAMAUDIT_DEBUG=1 for details, which may hold patient data"
    )
