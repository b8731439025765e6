"""Where a stored scan's tiles are worked on."""

import os
from contextlib import AbstractContextManager
from typing import Any

from engine.tilework.runner import Runner, start_runner
from scheduler.farm import Farm


def runner_for(farm: Farm, request: dict[str, Any], purpose: str) -> AbstractContextManager[Runner]:
    cluster = request.get("cluster") or os.environ.get("POMARIUM_CLUSTER")
    return start_runner(farm.tiles_folder(request["sha256"], purpose), request.get("device"), cluster)
