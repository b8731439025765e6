"""Pruning plans: what people said of them, what crews were given, and what is derived from the scans."""

from datetime import date
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class RulesRow(Base):
    """Where a block's rules and its crew's wording differ from those of a training system."""

    __tablename__ = "pruning_rules"

    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id", ondelete="CASCADE"), primary_key=True)
    system: Mapped[str] = mapped_column(primary_key=True)
    changes: Mapped[dict[str, Any]]
    wording: Mapped[dict[str, Any]]  # by season


class MarkRow(Base):
    """A person's word on a limb. Limbs are numbered anew with each tracing, so it is known by its place."""

    __tablename__ = "limb_marks"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    tree_id: Mapped[int] = mapped_column(ForeignKey("trees.id", ondelete="CASCADE"), index=True)
    mark: Mapped[str]
    sha256: Mapped[str]  # of the scan that it was made on
    turn_rad: Mapped[float]  # of that scan's x axis from east
    base_m: Mapped[list[Any]]  # from the tree's foot
    direction: Mapped[list[Any]]
    length_m: Mapped[float]


class PlanRow(Base):
    """One scan's view of one tree: its skeleton, and then its plan. A recount takes it away with the sighting."""

    __tablename__ = "plans"

    sighting_id: Mapped[int] = mapped_column(ForeignKey("sightings.id", ondelete="CASCADE"), primary_key=True)
    system: Mapped[str]
    model_version: Mapped[str | None]
    skeleton: Mapped[str | None]  # its file, from the previews' folder
    why_none: Mapped[str | None]
    in_leaf: Mapped[bool]
    angles_deg: Mapped[list[Any] | None]  # of the limbs on the trunk
    changed_s: Mapped[float] = mapped_column(index=True)
    stamp: Mapped[str | None]  # a hash of the rules, marks and earlier removal behind the rest
    backwards: Mapped[bool] = mapped_column(default=False)  # Trees are numbered against the skeleton's own way ahead.
    cuts: Mapped[int | None]
    departures: Mapped[int | None]  # the limbs on which a learned plan differs from the rules' own
    removed_share: Mapped[float | None]
    light_gain: Mapped[float | None]
    crop_lost_share: Mapped[float | None]
    sureness: Mapped[str | None]
    warnings: Mapped[str | None]
    cut_rows: Mapped[list[Any] | None]


class HandoutRow(Base):
    """What a crew was given. Nothing in it changes afterwards."""

    __tablename__ = "handouts"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"), index=True)
    crew: Mapped[str]
    day: Mapped[date]
    rows: Mapped[str | None]  # empty for the whole block
    wording: Mapped[str]
    newest_capture: Mapped[int]  # A scan with a higher id came in afterwards.


class GivenRow(Base):
    __tablename__ = "given_plans"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    handout_id: Mapped[int] = mapped_column(ForeignKey("handouts.id", ondelete="CASCADE"), index=True)
    tree_id: Mapped[int] = mapped_column(ForeignKey("trees.id", ondelete="CASCADE"), index=True)
    capture_id: Mapped[int | None] = mapped_column(ForeignKey("captures.id", ondelete="SET NULL"), index=True)
    skeleton: Mapped[str]
    in_leaf: Mapped[bool]
    backwards: Mapped[bool]
    removed_share: Mapped[float]
    cut_rows: Mapped[list[Any]]


class ComparisonRow(Base):
    """A cache of what two skeletons show, laid over each other."""

    __tablename__ = "comparisons"

    key: Mapped[str] = mapped_column(primary_key=True)  # a hash of the two, and of any given plan
    removed_share: Mapped[float | None]  # empty if they could not be laid over each other
    rule_score: Mapped[float | None]
    found: Mapped[int]
    made: Mapped[int | None]  # These are empty with no given plan.
    missed: Mapped[int | None]
    unplanned: Mapped[int | None]
    unseen: Mapped[int | None]
    cut_rows: Mapped[list[Any]]


class AuditRow(Base):
    """The comparison that stands for a tree's pruning. The table is rebuilt whole, so its ids bind nothing."""

    __tablename__ = "audits"

    id: Mapped[int] = mapped_column(primary_key=True)
    tree_id: Mapped[int] = mapped_column(index=True)
    pruning_id: Mapped[int | None]
    crew: Mapped[str | None]
    year: Mapped[int]
    before_day: Mapped[date]
    after_day: Mapped[date]
    before_skeleton: Mapped[str]
    after_id: Mapped[int] = mapped_column(index=True)  # a sighting
    key: Mapped[str]
