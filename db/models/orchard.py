"""What is in the ground: blocks and their trees."""

from datetime import date
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class BlockRow(Base):
    __tablename__ = "blocks"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)  # "North" and "north" are one block
    revision: Mapped[int] = mapped_column(default=0)  # goes up with each change to it or its trees, for caches
    lat: Mapped[float | None]  # as entered, or else from its outline or its first trees
    lon: Mapped[float | None]
    timezone: Mapped[str | None]
    system: Mapped[str | None]
    cultivar: Mapped[str | None]
    area_ha: Mapped[float | None]  # as entered; the outline's is used otherwise
    planted_trees: Mapped[int | None]
    outline: Mapped[dict[str, Any] | None]  # a GeoJSON geometry
    weights: Mapped[str | None]  # the SHA-256 of its own, which count its scans in place of the shipped ones


class SeasonRow(Base):
    __tablename__ = "seasons"

    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id", ondelete="CASCADE"), primary_key=True)
    year: Mapped[int] = mapped_column(primary_key=True)  # of the harvest
    full_bloom: Mapped[date | None]
    thinned: Mapped[date | None]
    harvest: Mapped[date | None]
    harvest_kg: Mapped[float | None]


class Traits:
    """By which a tree is known again."""

    height_m: Mapped[float | None]
    trunk_diameter_mm: Mapped[float | None]
    low_lean_east_m: Mapped[float | None]  # The leader's sideways step over its first metre,
    low_lean_north_m: Mapped[float | None]
    high_lean_east_m: Mapped[float | None]  # and over its second.
    high_lean_north_m: Mapped[float | None]


class TreeRow(Traits, Base):
    """A tree in the ground. It outlasts the scans that saw it."""

    __tablename__ = "trees"
    __table_args__ = (UniqueConstraint("block_id", "key"), Index("ix_trees_place", "lat", "lon"), LASTING_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"))
    name: Mapped[str] = mapped_column(default="")
    key: Mapped[str | None]  # one spelling of the name; empty once the tree is removed or merged
    row: Mapped[str | None]
    position: Mapped[int | None]
    lon: Mapped[float | None]  # empty for a tree that is known only by its name
    lat: Mapped[float | None]
    floating: Mapped[bool] = mapped_column(default=False)  # Its place is on the block's own plan, near 0° 0°.
    sure: Mapped[bool] = mapped_column(default=False)  # Its place is that of a well-seen trunk.
    off_grid: Mapped[bool] = mapped_column(default=False)
    chosen: Mapped[bool] = mapped_column(default=False)  # Its name or number came from a person.
    kept: Mapped[bool] = mapped_column(default=False)  # A person has referred to it, so it outlasts its scans.
    added_on: Mapped[date | None]  # if by hand
    # These two stay in their places, so that the next scan does not bring them back.
    removed: Mapped[bool] = mapped_column(default=False)
    merged_into: Mapped[int | None] = mapped_column(ForeignKey("trees.id"), index=True)


class TagRow(Base):
    __tablename__ = "tags"

    tree_id: Mapped[int] = mapped_column(ForeignKey("trees.id", ondelete="CASCADE"), primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)
