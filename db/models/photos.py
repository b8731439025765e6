"""Photos of trees."""

from datetime import date
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class PhotoRow(Base):
    """Its branches are in a file. Its plan is made when it is asked for, so it always follows the block's rules."""

    __tablename__ = "photos"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    day: Mapped[date]
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"))  # as given; its tree's block comes first
    tree_id: Mapped[int | None] = mapped_column(ForeignKey("trees.id"), index=True)
    trunk_diameter_mm: Mapped[float | None]  # as typed
    kept: Mapped[list[Any] | None]  # the branches that someone has marked to stay, by their places in its file
    model_version: Mapped[str]
