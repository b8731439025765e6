"""Who is at work in this thread or task, and on what. The server's own work has no actor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum

from engine.errors import PomariumError


class Role(StrEnum):
    VIEWER = "viewer"
    EDITOR = "editor"


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role
    door: str = "page"


@dataclass
class Deed:
    """One line in the record, however many transactions it takes."""

    words: str
    recorded: bool = False


class NotAllowedError(PomariumError):
    def __init__(self) -> None:
        super().__init__("Your account can look, but not change. Ask an editor.")


_actor = ContextVar[Actor | None]("actor", default=None)
deed = ContextVar[Deed | None]("deed", default=None)
lookups: list[Callable[[], Actor | None]] = []  # for threads that a library starts, which inherit no context


def actor() -> Actor | None:
    return _actor.get() or next(filter(None, (look() for look in lookups)), None)


def may_edit() -> bool:
    return (who := actor()) is None or who.role == Role.EDITOR


@contextmanager
def acting(who: Actor) -> Iterator[None]:
    before = _actor.set(who)
    try:
        yield
    finally:
        _actor.reset(before)


@contextmanager
def doing(words: str) -> Iterator[Deed]:
    """What the record will say, if anything is changed."""
    before = deed.set(now := Deed(words))
    try:
        yield now
    finally:
        deed.reset(before)
