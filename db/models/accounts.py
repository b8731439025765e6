"""Who may sign in, who has, and who changed what."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from db.models.base import LASTING_IDS, Base


class AccountRow(Base):
    __tablename__ = "accounts"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)  # the name, whatever its case
    role: Mapped[str]
    password_hash: Mapped[str]


class LoginRow(Base):
    __tablename__ = "logins"

    digest: Mapped[str] = mapped_column(primary_key=True)  # of the browser's token, so that a backup opens no door
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id", ondelete="CASCADE"), index=True)
    until: Mapped[datetime]


class ChangeRow(Base):
    """It holds names and no ids, so that it outlasts the account and whatever was changed."""

    __tablename__ = "changes"
    __table_args__ = LASTING_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    made_at: Mapped[datetime]
    who: Mapped[str]
    door: Mapped[str]  # page or command
    words: Mapped[str]
