"""Where a stored scan's tiles are worked on."""

import os
import shutil
import time
from contextlib import AbstractContextManager, suppress
from typing import Any

from engine.tilework.runner import Runner, start_runner
from scheduler.farm import Farm

KEPT_S = 7 * 86_400  # for a job that was cut off, and has not come back


def runner_for(farm: Farm, request: dict[str, Any], purpose: str) -> AbstractContextManager[Runner]:
    for folder in (farm.folder / "tiles").glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > KEPT_S:
                shutil.rmtree(folder, ignore_errors=True)
    cluster = request.get("cluster") or os.environ.get("POMARIUM_CLUSTER")
    return start_runner(farm.folder / "tiles" / f"{request['sha256'][:32]}-{purpose}", request.get("device"), cluster)
