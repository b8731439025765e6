"""Sensors, where they hang, and what they read."""

from datetime import date

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class SensorRow(Base):
    __tablename__ = "sensors"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)


class PlacementRow(Base):
    """Where a sensor hung, and when. Moving it adds a row, so what it read before stays with its old place."""

    __tablename__ = "placements"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    sensor_id: Mapped[int] = mapped_column(ForeignKey("sensors.id"), index=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"), index=True)
    tree_id: Mapped[int | None] = mapped_column(ForeignKey("trees.id"), index=True)  # empty: it stands for the block
    role: Mapped[str]
    first_day: Mapped[date | None]  # both inclusive, in solar days; empty for no limit
    last_day: Mapped[date | None]


class ChannelRow(Base):
    """One quantity of one sensor."""

    __tablename__ = "channels"
    __table_args__ = (UniqueConstraint("sensor_id", "quantity"), LASTING_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    sensor_id: Mapped[int] = mapped_column(ForeignKey("sensors.id"))
    quantity: Mapped[str]
    first_s: Mapped[int | None]
    last_s: Mapped[int | None]
    readings: Mapped[int] = mapped_column(default=0)


class ReadingRow(Base):
    """As given, in our units. The value is part of the key, so a repeat adds nothing and a disagreement is kept."""

    __tablename__ = "readings"
    __table_args__ = ({"sqlite_with_rowid": False},)

    channel_id: Mapped[int] = mapped_column(ForeignKey("channels.id"), primary_key=True)
    time_s: Mapped[int] = mapped_column(primary_key=True)  # since 1970, UTC
    value: Mapped[float] = mapped_column(primary_key=True)


class ArrivalRow(Base):
    """A stretch of time in which a channel's readings changed, until re-scoring has taken that in."""

    __tablename__ = "arrivals"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    channel_id: Mapped[int] = mapped_column(ForeignKey("channels.id", ondelete="CASCADE"))
    first_s: Mapped[int]
    last_s: Mapped[int]
