"""Make PostgreSQL behave as the queries expect: one writer at a time, and readers that see one moment."""

from typing import Any

from psycopg.adapt import Buffer, Loader
from sqlalchemy import URL, Connection, Engine, create_engine, event

WRITE_LOCK = 0x706F6D61  # Any number will do. Each database on a server has its own locks.
# A machine that loses power closes no connection. Either end finds that out within a minute.
CLIENT = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
SESSION = {
    "tcp_keepalives_idle": 30,
    "tcp_keepalives_interval": 10,
    "tcp_keepalives_count": 3,
    "synchronous_commit": "on",
    "extra_float_digits": 3,
    "jit": "off",  # It takes longer to compile these queries than to run them.
}


class _Number(Loader):
    """Sums and means of whole numbers would come as Decimal."""

    def load(self, data: Buffer) -> int | float:
        return float(text) if b"." in (text := bytes(data)) else int(text)


def postgres_engine(url: URL, wait_s: int, **pool: Any) -> Engine:
    given = {name: str(value) for name, value in CLIENT.items()} | dict(url.query)
    database = create_engine(
        url.set(drivername="postgresql+psycopg", query=given),
        client_encoding="utf8",
        isolation_level="REPEATABLE READ",
        pool_pre_ping=True,  # The server may have restarted.
        **pool,
    )

    @event.listens_for(database, "connect")
    def set_up(connection: Any, _: Any) -> None:
        connection.adapters.register_loader("numeric", _Number)
        settings = SESSION | {"lock_timeout": 1000 * wait_s}
        connection.execute("; ".join(f"SET {name} = {value}" for name, value in settings.items()))
        connection.commit()

    return database


def take_write_lock(conn: Connection) -> None:
    """Until the transaction ends. It must go on to see what the writer before it committed."""
    conn.exec_driver_sql(
        f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({WRITE_LOCK})",
        execution_options={"no_parameters": True},
    )
