"""Where readings came from."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class SensorAliasRow(Base):
    """A name that a sensor had, which its logger goes on writing."""

    __tablename__ = "sensor_aliases"

    folded_name: Mapped[str] = mapped_column(primary_key=True)
    sensor_id: Mapped[int] = mapped_column(ForeignKey("sensors.id"), index=True)


class SourceRow(Base):
    """A file of readings, or some that were typed in."""

    __tablename__ = "sources"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    sha256: Mapped[str | None] = mapped_column(index=True)
    stored_at: Mapped[datetime]
    choices: Mapped[dict[str, Any]]  # how it was read: timezone, date_order, quantities
    found: Mapped[dict[str, Any]]  # what that gave: zone, sensors, columns
    readings: Mapped[int]
    added: Mapped[int | None]  # empty until all of it is stored


class PortionRow(Base):
    """What one source gave one channel, new or not. Undoing a source removes what no other portion holds."""

    __tablename__ = "portions"
    __table_args__ = (Index("ix_portions_span", "channel_id", "last_s"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    source_id: Mapped[int | None] = mapped_column(ForeignKey("sources.id"), index=True)  # empty for an uplink
    channel_id: Mapped[int] = mapped_column(ForeignKey("channels.id", ondelete="CASCADE"))
    first_s: Mapped[int]
    last_s: Mapped[int]
    packed: Mapped[bytes]


class UplinkRow(Base):
    """A live delivery, so that a second of the same adds nothing."""

    __tablename__ = "uplinks"

    id: Mapped[str] = mapped_column(primary_key=True)
    door: Mapped[str]
    device: Mapped[str]
    received_at: Mapped[datetime] = mapped_column(index=True)
    fault: Mapped[str | None] = mapped_column(index=True)  # why it gave no readings
    raw: Mapped[bytes | None]  # kept if it has a fault
