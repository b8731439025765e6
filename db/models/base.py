"""What all tables share."""

from typing import Any, ClassVar

from sqlalchemy import MetaData
from sqlalchemy.orm import DeclarativeBase

from db.models.types import REAL, WHOLE, Json, Text

# Pages and links hold ids, so SQLite must never give a removed row's id to a new one.
LASTING_IDS = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    # Named constraints can be altered by a later migration, on SQLite too.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(column_0_label)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {int: WHOLE, float: REAL, str: Text, list[Any]: Json, dict[str, Any]: Json}
