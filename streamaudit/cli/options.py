"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)
SOME_REJECTED = 3

config = click.option(
    "--config",
    "config_path",
    type=PATH,
    metavar="FILE",
    default="streamaudit.toml",
    envvar="STREAMAUDIT_CONFIG",
    show_default=True,
    show_envvar=True,
    help="The configuration.",
)
state = click.option(
    "--state",
    "folder",
    type=PATH,
    metavar="DIR",
    required=True,
    envvar="STREAMAUDIT_STATE",
    show_envvar=True,
    help="The state folder.",
)
key_file = click.option(
    "--key-file",
    type=PATH,
    metavar="FILE",
    envvar="STREAMAUDIT_KEY_FILE",
    show_envvar=True,
    help="A secret of 32 or more bytes for a new state, which otherwise makes its own.",
)
