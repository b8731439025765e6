"""Which version of the learned plans is in use, and going back to another. Version 0 is the rules alone."""

from functools import lru_cache

from sqlalchemy import Connection

from db import blocks, learning, plans, settings
from db.connect import writing
from engine.errors import PomariumError
from engine.trim.scheme.lessons import Scheme
from engine.trim.scheme.weights import scheme_from
from scheduler.farm import Farm
from scheduler.scores.asking import queue_rescore

IN_USE, PAUSED = "scheme_version", "learning_paused"


def in_use(conn: Connection) -> int:
    return int(settings.all_settings(conn).get(IN_USE, 0))


def is_paused(conn: Connection) -> bool:
    return bool(settings.all_settings(conn).get(PAUSED))


def named(version: int) -> str:
    return f"version {version}" if version else "the rules alone"


@lru_cache(maxsize=4)
def stored_scheme(farm: Farm, version: int) -> Scheme:
    with farm.database.connect() as conn:
        return scheme_from(learning.weights(conn, version))


def switch_to(conn: Connection, version: int) -> None:
    """The re-score queues the plans that must be made again."""
    settings.put(conn, IN_USE, int(version))
    blocks.mark_changed(conn, plans.all_rules(conn).index)
    queue_rescore(conn)


def roll_back(farm: Farm, to: int | None = None) -> str:
    """To a version, or to the one that the present one replaced. Learning pauses, or it would bring that back."""
    with writing(farm.database) as conn:
        known, now = learning.versions(conn), in_use(conn)
        if to is None and not now:
            raise PomariumError("Plans follow the rules alone, so there is nothing to roll back.")
        version = int(known.replaced[now]) if to is None else to
        if version and version not in known.index:
            raise PomariumError(f"There is no version {version}. `pomarium learn --list` shows those that there are.")
        switch_to(conn, version)
        settings.put(conn, PAUSED, True)
    return f"Plans now follow {named(version)}. Learning is paused until you resume it."


def set_paused(farm: Farm, paused: bool) -> None:
    with writing(farm.database) as conn:
        settings.put(conn, PAUSED, paused)
