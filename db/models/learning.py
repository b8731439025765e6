"""What the plans have learned from this farm."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class VersionRow(Base):
    """Weights that did better than those before them. None is ever changed, so any can be gone back to."""

    __tablename__ = "scheme_versions"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    made_at: Mapped[datetime]
    replaced: Mapped[int]  # the version that was in use; 0 for the rules alone
    kinds: Mapped[list[Any]]  # of pruning, that it has lessons for
    note: Mapped[str]
    weights: Mapped[bytes]  # safetensors
