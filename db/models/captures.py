"""What was seen of the trees: file by file, and summed up survey by survey.

x, y and z are in a scan's own frame and units. east_m, north_m and up_m are the same frame, upright and in metres.
"""

from datetime import date, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base
from db.models.orchard import Traits


class Source(StrEnum):
    SCAN = "scan"
    TABLE = "table"


class CaptureRow(Base):
    """A scan, or one day's counts from a table."""

    __tablename__ = "captures"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    block_id: Mapped[int | None] = mapped_column(ForeignKey("blocks.id"), index=True)  # Outlines overrule it.
    named: Mapped[bool]  # The user gave that block.
    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(index=True)  # also names its stored files
    source: Mapped[str]
    day: Mapped[date]
    stage: Mapped[str]
    withdrawn: Mapped[bool] = mapped_column(default=False)
    imported_at: Mapped[datetime]
    units: Mapped[str | None]  # as the user gave them
    up: Mapped[str | None]
    points: Mapped[int | None]
    network: Mapped[str | None]
    model_version: Mapped[str | None]
    tree_count: Mapped[int]
    count: Mapped[int | None]  # with fruit that no tree owns
    unowned: Mapped[int] = mapped_column(default=0)
    notes: Mapped[str] = mapped_column(default="")
    posts: Mapped[list[Any] | None]
    spots: Mapped[list[Any] | None]  # the gaps and obstacles in a sparse map
    # Poses lead from east_m and north_m to longitude and latitude.
    earth_pose: Mapped[list[Any] | None]  # by its CRS
    pose: Mapped[list[Any] | None]  # once fitted to the known trees
    floating: Mapped[bool] = mapped_column(default=False)
    question: Mapped[str | None]  # why it waits to be placed
    options: Mapped[list[Any] | None]  # the places that it could have


class Canopy:
    width_m: Mapped[float | None]  # across the row
    canopy_volume_m3: Mapped[float | None]
    leaf_wall_area_m2: Mapped[float | None]


class SightingRow(Traits, Canopy, Base):
    """What one capture showed of one tree, or of the place where a known tree should be."""

    __tablename__ = "sightings"
    __table_args__ = (UniqueConstraint("capture_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    capture_id: Mapped[int] = mapped_column(ForeignKey("captures.id", ondelete="CASCADE"))
    tree_id: Mapped[int | None] = mapped_column(ForeignKey("trees.id", ondelete="CASCADE"), index=True)
    number: Mapped[int | None]  # the tree's id within the capture; empty if it was not found there
    gone: Mapped[bool] = mapped_column(default=False)
    x: Mapped[float | None]
    y: Mapped[float | None]
    z: Mapped[float | None]
    east_m: Mapped[float | None]
    north_m: Mapped[float | None]
    up_m: Mapped[float | None]
    seen_m2: Mapped[float | None]
    cover: Mapped[float | None]
    count: Mapped[int | None]  # empty where it could not be counted
    fruit_diameter_mm: Mapped[float | None]  # from a table
    flags: Mapped[str] = mapped_column(default="")


class FruitRow(Base):
    __tablename__ = "fruit"
    __table_args__ = (Index("ix_fruit_tree", "capture_id", "tree_number"),)

    capture_id: Mapped[int] = mapped_column(ForeignKey("captures.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    tree_number: Mapped[int | None]  # empty where the scan shows no tree to own it
    x: Mapped[float]
    y: Mapped[float]
    z: Mapped[float]
    east_m: Mapped[float]
    north_m: Mapped[float]
    up_m: Mapped[float]
    diameter_mm: Mapped[float]
    confidence: Mapped[float]


class FixRow(Base):
    """A person's word on a tree in a survey. It hangs on one of the survey's files, so it follows a change of date."""

    __tablename__ = "fixes"

    tree_id: Mapped[int] = mapped_column(ForeignKey("trees.id", ondelete="CASCADE"), primary_key=True)
    capture_id: Mapped[int] = mapped_column(ForeignKey("captures.id", ondelete="CASCADE"), primary_key=True, index=True)
    count: Mapped[int | None]  # With neither this nor `missing`, the figures were looked at and accepted.
    missing: Mapped[bool]


class SurveyRow(Base):
    """The captures of one day and stage, as far as they show one block. Derived, like its counts."""

    __tablename__ = "surveys"
    __table_args__ = (UniqueConstraint("block_id", "day", "stage", "source", "withdrawn"), LASTING_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"))
    day: Mapped[date]
    stage: Mapped[str]
    source: Mapped[str]
    withdrawn: Mapped[bool]
    trees: Mapped[int] = mapped_column(default=0)
    counted: Mapped[int] = mapped_column(default=0)
    total: Mapped[int | None]


class CountRow(Canopy, Base):
    """A tree in a survey: its captures pooled, and its corrections applied."""

    __tablename__ = "counts"
    __table_args__ = (Index("ix_counts_doubtful", "doubtful"), Index("ix_counts_status", "status"))

    survey_id: Mapped[int] = mapped_column(ForeignKey("surveys.id", ondelete="CASCADE"), primary_key=True)
    tree_id: Mapped[int] = mapped_column(ForeignKey("trees.id", ondelete="CASCADE"), primary_key=True, index=True)
    capture_id: Mapped[int] = mapped_column(ForeignKey("captures.id", ondelete="CASCADE"), index=True)  # its best view
    number: Mapped[int | None]
    status: Mapped[str]
    count: Mapped[int | None]  # fruit, flower clusters or buds, by the survey's stage
    fruit_diameter_mm: Mapped[float | None]  # the median
    sizes_mm: Mapped[bytes | None]  # a byte for each fruit
    height_m: Mapped[float | None]
    trunk_diameter_mm: Mapped[float | None]
    seen_m2: Mapped[float | None]
    cover: Mapped[float | None]
    flags: Mapped[str]
    doubtful: Mapped[bool]
    corrected: Mapped[bool]
