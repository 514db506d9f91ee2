"""Connects to the ledger's database, and brings its format up to date."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from streamaudit.errors import StreamauditError

FORMAT = "0001"
"""The last migration. Knowing it here spares most commands the loading of Alembic."""

MIGRATIONS = Path(__file__).with_name("migrations")


def connect(path: Path) -> sa.Engine:
    # SQLite gives its side files the database's mode.
    if not path.exists():
        path.touch(mode=0o600)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 60},
        hide_parameters=True,  # an error's text may be logged
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # the driver would not begin before a read or DDL
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")  # what retention erases leaves the file

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A writer locks at once, since a snapshot cannot be upgraded after another's commit.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def copy(engine: sa.Engine, path: Path) -> None:
    """One snapshot, whatever a writer does meanwhile."""
    path.touch(mode=0o600)
    with engine.connect() as connection, closing(sqlite3.connect(path)) as target:
        source = connection.connection.driver_connection
        assert source
        source.backup(target)


def migrate(engine: sa.Engine, folder: Path) -> None:
    with engine.connect() as connection:
        found = None
        if sa.inspect(connection).has_table("alembic_version"):
            found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if found == FORMAT:
        return
    if found and found > FORMAT:
        raise StreamauditError(
            f"{folder}: written by a newer release (format {found}; this one reads up to "
            f"{FORMAT}); upgrade streamaudit"
        )
    from alembic import command
    from alembic.config import Config

    with engine.execution_options(writes=True).begin() as connection:
        settings = Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, FORMAT)
