"""Prunings, and the scores that are derived from them and can be rebuilt."""

from datetime import date
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class PruningRow(Base):
    """Of a whole block, or of one tree. A tree's names no block, so it follows the tree into another."""

    __tablename__ = "prunings"
    __table_args__ = (CheckConstraint("(block_id IS NULL) <> (tree_id IS NULL)", "block_or_tree"), LASTING_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    block_id: Mapped[int | None] = mapped_column(ForeignKey("blocks.id"), index=True)
    tree_id: Mapped[int | None] = mapped_column(ForeignKey("trees.id"), index=True)
    day: Mapped[date]
    crew: Mapped[str | None]
    leaf_out: Mapped[date | None]
    removed_share: Mapped[float | None]
    notes: Mapped[str | None]
    judgement: Mapped[str | None]  # a manager's own: effective, or not effective
    rule_score: Mapped[float | None]  # These four come from scans before and after.
    scan_removed_share: Mapped[float | None]
    scan_angles_deg: Mapped[list[Any] | None]
    scan_angles_before_deg: Mapped[list[Any] | None]


class ScoringRow(Base):
    """How a block is scored, where that is not the default."""

    __tablename__ = "scoring"

    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id", ondelete="CASCADE"), primary_key=True)
    thresholds: Mapped[dict[str, Any]]
    learned: Mapped[bool]  # f(D) is the refitted evaluator's.


class ScoreRow(Base):
    """One finished day after a pruning, with the evidence over its window."""

    __tablename__ = "scores"
    __table_args__ = ({"sqlite_with_rowid": False},)

    pruning_id: Mapped[int] = mapped_column(ForeignKey("prunings.id", ondelete="CASCADE"), primary_key=True)
    day: Mapped[int] = mapped_column(primary_key=True)  # from the pruning, or from leaf-out
    date: Mapped[date]
    light: Mapped[str]
    angle: Mapped[str]
    microclimate: Mapped[str]
    f: Mapped[float | None]
    alpha: Mapped[float | None]
    score: Mapped[float | None]
    verdict: Mapped[str]
    valid: Mapped[bool]
    g: Mapped[float | None]
    cv: Mapped[float | None]
    cv0: Mapped[float | None]
    tau: Mapped[float | None]
    tau0: Mapped[float | None]
    q: Mapped[float | None]
    r_t: Mapped[float | None]
    r_h: Mapped[float | None]
    too_open: Mapped[bool]
    light_sensors: Mapped[int]
    limbs: Mapped[int]
    air_sensors: Mapped[int]


class StandingRow(Base):
    """Where a pruning stands now, and what tells re-scoring when to look at it again."""

    __tablename__ = "standings"

    pruning_id: Mapped[int] = mapped_column(ForeignKey("prunings.id", ondelete="CASCADE"), primary_key=True)
    season: Mapped[int]  # the year of the harvest that it leads to
    verdict: Mapped[str]
    score: Mapped[float | None]
    days: Mapped[int]  # finished, after day 0
    sensed: Mapped[bool]  # It has canopy or limb sensors.
    rules_only: Mapped[bool]
    rests_on_air: Mapped[bool]
    learned: Mapped[bool]
    light: Mapped[str]
    angle: Mapped[str]
    microclimate: Mapped[str]
    scored_s: Mapped[float] = mapped_column(index=True)
    stamp: Mapped[int]  # a hash of all that it depends on but readings; 0 if they changed
    first_s: Mapped[int]  # The readings that it depends on lie between these two.
    end_s: Mapped[int]
    due_s: Mapped[int | None]  # when its next day finishes; empty after its last
    why: Mapped[str]
    measures: Mapped[list[Any]]
    digests: Mapped[bytes]  # one for each of its score rows


class HourlyRow(Base):
    """A cache of one channel's hourly means, from the start of a run of solar days."""

    __tablename__ = "hourly"

    channel_id: Mapped[int] = mapped_column(ForeignKey("channels.id", ondelete="CASCADE"), primary_key=True)
    start_s: Mapped[int] = mapped_column(primary_key=True)
    good_until_s: Mapped[int]  # A change to the readings pulls this back.
    means: Mapped[bytes]  # little-endian doubles, NaN in gaps
