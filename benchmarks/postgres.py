"""A PostgreSQL server of its own for tests and benchmarks: in a private folder, on a socket and no port."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psycopg

from db.connect import connect
from db.migrating import rebuilding, upgrade

# Its language sorts "a" before "B", as most servers' do and SQLite does not.
INITDB = "--username pomarium --auth trust --no-sync --encoding UTF8 --locale C --locale-provider icu --icu-locale en"
SETTINGS = "listen_addresses=", "fsync=off", "shared_buffers=32MB", "autovacuum=off"


def programs() -> Path | None:
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.folder, self.numbers = folder, count()
        self.options: dict[str, Any] = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "nobody")
            self.options |= {"user": "nobody", "extra_groups": []}
        subprocess.run([f"{programs()}/initdb", *INITDB.split(), "data"], check=True, **self.options)

    def start(self) -> None:
        command = [f"{programs()}/postgres", "-D", "data", "-k", str(self.folder), *(f"--{x}" for x in SETTINGS)]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stderr=log, **self.options)
        while self.process.poll() is None:
            with suppress(psycopg.OperationalError):
                return self.run("SELECT 1")
            time.sleep(0.02)
        raise RuntimeError((self.folder / "log").read_text())

    def stop(self) -> None:
        """As in a crash: it says goodbye to no one, and must recover from its log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, name: str) -> str:
        return f"postgresql://pomarium@/{name}?host={self.folder}"

    def run(self, statement: str) -> None:
        with psycopg.connect(self.url("postgres"), autocommit=True) as conn:
            conn.execute(statement.encode())

    def create(self, like: str = "tables") -> str:
        """A new database's URL. It is a copy of the one with that name or URL: by default, with empty tables."""
        self.run(f"CREATE DATABASE {(name := f'farm{next(self.numbers)}')} TEMPLATE {_name(like)} STRATEGY FILE_COPY")
        return self.url(name)

    def drop(self, url: str) -> None:
        self.run(f"DROP DATABASE {_name(url)} WITH (FORCE)")


def _name(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[2]


@contextmanager
def running_postgres() -> Iterator[Postgres]:
    with TemporaryDirectory(prefix="pg", dir="/tmp") as folder:  # A socket's path must be short.
        (server := Postgres(Path(folder))).start()
        try:
            server.run("CREATE DATABASE tables")
            with rebuilding(database := connect(server.url("tables"))) as conn:
                upgrade(conn)
            database.dispose()
            yield server
        finally:
            server.stop()
