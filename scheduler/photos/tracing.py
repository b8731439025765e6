"""The job that finds a photo's branches."""

import hashlib
from collections.abc import Callable
from datetime import date
from typing import Any

from PIL import Image
from sqlalchemy import Connection

from db import photos
from engine.trim.finding import find_tree
from engine.trim.sources import read_source
from engine.trim.weights import SHIPPED, load_segmenter
from scheduler.farm import Farm
from scheduler.photos.intake import branches_file, picture_file, place_of


def trace_photo(farm: Farm, payload: dict[str, Any], report: Callable[[float], None]) -> Callable[[Connection], None]:
    """Weights that a user has fine-tuned and put in the data folder take the place of the shipped ones."""
    sha256, weights = payload["sha256"], own if (own := farm.folder / SHIPPED.name).is_file() else SHIPPED
    source = read_source(farm.given_file(sha256), name=payload["name"])
    report(0.3)
    find_tree(load_segmenter(weights), source).save(branches_file(farm, sha256))
    Image.fromarray(source.detail.rgb).save(picture_file(farm, sha256), quality=90)
    version = f"{weights.stem}-{hashlib.sha256(weights.read_bytes()).hexdigest()[:8]}"

    def store(conn: Connection) -> None:
        place, day = place_of(conn, payload["block"], payload["tree"]), date.fromisoformat(payload["day"])
        photos.add_photo(conn, sha256=sha256, name=payload["name"], day=day, model_version=version, **place)

    return store
