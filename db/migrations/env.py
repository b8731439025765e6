"""Alembic runs this with the connection that `db.connect` hands it."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Float, Integer

from db.models import Base
from db.models.types import Json, Text

OURS = {Integer: "types.WHOLE", Float: "types.REAL", Text: "types.Text()", Json: "types.Json()"}


def render(what: str, item: Any, _: Any) -> str | Literal[False]:
    return next((name for kind, name in OURS.items() if what == "type" and isinstance(item, kind)), False)


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=render,
)
context.run_migrations()
