"""The job that makes sure of a user's weights before a block depends on them."""

import shutil
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection

from engine.errors import PomariumError
from engine.haenet.weights import load_model
from scheduler.farm import Farm
from scheduler.scans.weights import give_weights, weights_file


def try_weights(farm: Farm, request: dict[str, Any], report: Callable[[float], None]) -> Callable[[Connection], None]:
    path = weights_file(farm, request["sha256"])
    try:
        load_model(path, "cpu", "torch")  # POMARIUM_BACKEND may name one that needs a GPU.
    except PomariumError as error:
        shutil.rmtree(path.parent, ignore_errors=True)
        raise PomariumError(str(error).replace(str(path), request["name"])) from error
    return lambda conn: give_weights(conn, request["block_id"], request["sha256"])
