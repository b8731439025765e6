"""Small pieces of messages."""

import re
from collections.abc import Sequence
from datetime import date

from engine.scoring.words import counted as counted

# Controls, overrides of direction and non-characters: a terminal obeys them, and XML and PostgreSQL refuse some.
UNPRINTABLE = "[\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]"


def printable(text: str) -> str:
    """With a space for each sign that is not text. Tabs and line ends stay."""
    return re.sub(UNPRINTABLE, " ", text.encode(errors="replace").decode())


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def some_of(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def day_text(day: date) -> str:
    return f"{day.day} {day:%b %Y}"
