"""The job queue and the farm's settings."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base
from db.models.types import Json


class SettingRow(Base):
    __tablename__ = "settings"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(Json, nullable=True)


class Status(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Lane(StrEnum):
    """Each has a worker of its own, so a short job never waits behind a scan."""

    SLOW = "slow"
    QUICK = "quick"


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)  # the same work is queued once
    title: Mapped[str]
    payload: Mapped[dict[str, Any]]
    lane: Mapped[str]
    again: Mapped[bool] = mapped_column(default=False)  # It was asked for while it ran, and will be queued anew.
    priority: Mapped[int]  # the lowest goes first
    status: Mapped[str] = mapped_column(index=True)
    attempts: Mapped[int]
    progress: Mapped[float]
    created_at: Mapped[datetime]
    lease_until: Mapped[datetime | None]
    message: Mapped[str | None]  # why it failed, or was handed back
