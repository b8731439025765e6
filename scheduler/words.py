"""Small pieces of messages."""

from collections.abc import Sequence
from datetime import date


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def day_text(day: date) -> str:
    return f"{day.day} {day:%b %Y}"
