"""What turns counts into a crop: hand counts, the trees that were chosen for them, and each block's settings."""

from datetime import date
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class HandCountRow(Base):
    """As given. Which survey it calibrates is worked out when it is read, so it follows any change to them."""

    __tablename__ = "hand_counts"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"))
    tree: Mapped[str]
    tree_id: Mapped[int | None] = mapped_column(ForeignKey("trees.id", ondelete="SET NULL"), index=True)  # if known
    day: Mapped[date]
    hand_count: Mapped[int]


class ChosenTreeRow(Base):
    """A tree to count by hand. It is kept, so that a correction cannot change a sheet that is already printed."""

    __tablename__ = "chosen_trees"

    tree_id: Mapped[int] = mapped_column(ForeignKey("trees.id", ondelete="CASCADE"), primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)  # of the survey
    seed: Mapped[int]
    among: Mapped[int]  # the trees that the survey had counted by then


class CropSettingsRow(Base):
    __tablename__ = "crop_settings"

    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id", ondelete="CASCADE"), primary_key=True)
    changed: Mapped[dict[str, Any]]  # those that differ from the defaults
