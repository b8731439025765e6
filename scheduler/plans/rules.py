"""Change a block's training system, its rules, and the wording for its crews."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from db import blocks, plans
from db.connect import writing
from engine.errors import PomariumError
from engine.pruning.rules import Rules, quantity
from engine.pruning.wording import Quantity, block_rules_text
from scheduler.farm import Farm
from scheduler.plans.book import block_rules
from scheduler.plans.listing import cuts_of
from scheduler.scores.asking import queue_rescore
from scheduler.units import UNITS

MOST_LETTERS, MOST_LINES = 3000, 30  # which still fit on a page


def in_units(us: bool) -> Quantity:
    """Writes the figures in reasons and rules."""
    return lambda value, unit: UNITS[unit][1].text(value) if us and unit in ("m", "mm") else quantity(value, unit)


def changed(conn: Connection, block_id: int) -> None:
    """The re-score queues whatever must be planned or compared again."""
    blocks.mark_changed(conn, [block_id])
    queue_rescore(conn)


def set_system(farm: Farm, block_id: int, system: str) -> None:
    with writing(farm.database) as conn:
        blocks.update_block(conn, block_id, system=Rules.of(system).system)
        changed(conn, block_id)


def save_rules(farm: Farm, block_id: int, values: Mapping[str, Any]) -> None:
    """Metric values, or None for off. Those that are left out go back to the system's own."""
    with writing(farm.database) as conn:
        usual = Rules.of(_system(conn, block_id))
        given = Rules.of(usual.system, {name: x for name, x in values.items() if x != usual.values.get(name, "")})
        changes = {name: value for name, value in given.values.items() if value != usual.values[name]}
        plans.put_rules(conn, block_id, usual.system, changes=changes)
        changed(conn, block_id)


def season_of_plans(planned: pd.DataFrame) -> str:
    return "summer" if planned.in_leaf.mean() > 0.5 else "dormant"


def own_wording(conn: Connection, block_id: int, season: str) -> str | None:
    return (plans.all_rules(conn).wording.get(block_id) or {}).get(season)


def wording(conn: Connection, block_id: int, planned: pd.DataFrame, *, us: bool) -> str:
    """A rule to a line: the manager's own, or else drawn from the plans."""
    if own := own_wording(conn, block_id, season_of_plans(planned)):
        return own
    return "\n".join(block_rules_text(cuts_of(conn, planned), len(planned), block_rules(conn)[block_id], in_units(us)))


def save_wording(farm: Farm, block_id: int, season: str, text: str) -> None:
    """With no text, it is drawn from the plans again."""
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
    if len(lines) > MOST_LINES or sum(map(len, lines)) > MOST_LETTERS:
        raise PomariumError(f"That will not fit on a page. Keep to {MOST_LINES} lines and {MOST_LETTERS:,} letters.")
    with writing(farm.database) as conn:
        system = _system(conn, block_id)
        known = plans.all_rules(conn).wording[block_id] or {}
        plans.put_rules(conn, block_id, system, wording=known | {season: "\n".join(lines)})


def _system(conn: Connection, block_id: int) -> str:
    if (system := plans.all_rules(conn).system.get(block_id)) is None:
        raise PomariumError("This block has no training system yet. Give it one first.")
    return str(system)
