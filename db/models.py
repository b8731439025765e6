"""The tables. Times are UTC; x, y and z are in a scan's own frame and units; east_m and north_m are metres."""

from datetime import date, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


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


# Pages and links hold ids, so SQLite must never give a removed row's id to a new one.
LASTING_IDS = {"sqlite_autoincrement": True}


class BlockRow(Base):
    __tablename__ = "blocks"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)  # "North" and "north" are one block
    revision: Mapped[int] = mapped_column(default=0)  # goes up with each change, for caches


class ScanRow(Base):
    __tablename__ = "scans"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"), index=True)
    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)  # also names its stored files
    captured_on: Mapped[date]
    imported_at: Mapped[datetime]
    units: Mapped[str | None]  # as the user gave them
    up: Mapped[str | None]
    points: Mapped[int]
    model_version: Mapped[str]
    tree_count: Mapped[int]
    fruit_count: Mapped[int | None]  # with fruit that no tree owns
    notes: Mapped[str]


class TreeRow(Base):
    """A tree in the ground. It outlasts the scans that saw it."""

    __tablename__ = "trees"
    __table_args__ = (UniqueConstraint("block_id", "name"), LASTING_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"))
    name: Mapped[str]
    lon: Mapped[float | None]
    lat: Mapped[float | None]


class ObservationRow(Base):
    """What one scan saw of one tree."""

    __tablename__ = "observations"
    __table_args__ = (UniqueConstraint("scan_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    tree_id: Mapped[int] = mapped_column(ForeignKey("trees.id"), index=True)
    scan_id: Mapped[int] = mapped_column(ForeignKey("scans.id", ondelete="CASCADE"))
    number: Mapped[int]  # the tree's id within the scan
    x: Mapped[float]
    y: Mapped[float]
    z: Mapped[float]
    east_m: Mapped[float]  # from the scan's middle, seen from above
    north_m: Mapped[float]
    height_m: Mapped[float | None]
    trunk_diameter_mm: Mapped[float | None]
    fruit_count: Mapped[int | None]  # empty where it could not be counted
    fruit_diameter_mm: Mapped[float | None]  # the median
    flags: Mapped[str]


class FruitRow(Base):
    __tablename__ = "fruit"
    __table_args__ = (Index("ix_fruit_tree", "scan_id", "tree_number"),)

    scan_id: Mapped[int] = mapped_column(ForeignKey("scans.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    tree_number: Mapped[int | None]  # empty where the scan shows no tree to own it
    x: Mapped[float]
    y: Mapped[float]
    z: Mapped[float]
    diameter_mm: Mapped[float]
    confidence: Mapped[float]


class Status(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)  # the same work is queued once
    title: Mapped[str]
    payload: Mapped[dict[str, Any]] = mapped_column(JSON)
    priority: Mapped[int]  # the lowest goes first
    status: Mapped[str] = mapped_column(index=True)
    attempts: Mapped[int]
    progress: Mapped[float]
    created_at: Mapped[datetime]
    lease_until: Mapped[datetime | None]
    message: Mapped[str | None]  # why it failed
