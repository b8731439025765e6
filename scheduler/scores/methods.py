"""How each block is scored: its thresholds, and whether f(D) is the rules' or the refitted evaluator's."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from db import blocks, prunings
from db.connect import writing
from engine.errors import PomariumError
from engine.scoring.evaluator.weights import SHIPPED
from engine.scoring.inputs import Thresholds
from scheduler.farm import Farm
from scheduler.scores.asking import queue_rescore


@dataclass(frozen=True)
class Method:
    thresholds: Thresholds = Thresholds()  # noqa: RUF009 (it is frozen)
    learned: bool = False


def refitted_file(farm: Farm) -> Path:
    return farm.folder / SHIPPED.name


def block_methods(conn: Connection, farm: Farm) -> dict[int, Method]:
    """With the default for any block that has none of its own."""
    methods: dict[int, Method] = defaultdict(Method)
    for block_id, stored, learned in prunings.all_scoring(conn).itertuples():
        limits = {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
        methods[block_id] = Method(Thresholds(**limits), learned and refitted_file(farm).is_file())  # type: ignore[arg-type]
    return methods


def save_method(farm: Farm, block_id: int, method: Method) -> None:
    if method.learned and not refitted_file(farm).is_file():
        raise PomariumError(
            "The evaluator has seen only simulated seasons, so it cannot give the score. Judge some prunings, "
            "then run `pomarium train --network evaluator --judged`."
        )
    with writing(farm.database) as conn:
        if block_id not in blocks.all_blocks(conn).index:
            raise PomariumError("That block is no longer in the records.")
        prunings.put_scoring(conn, block_id, vars(method.thresholds), method.learned)
        blocks.mark_changed(conn, [block_id])
        queue_rescore(conn)
