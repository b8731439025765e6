"""The cuts planned from photos, as a table and as a sheet for the crew."""

from collections.abc import Iterator
from io import BytesIO

import pandas as pd
from reportlab.platypus import Flowable, Image, PageBreak

from db import blocks, photos
from engine.errors import PomariumError
from engine.pruning.plan import CUT_COLUMNS
from engine.trim import drawing
from engine.trim.photos import read_photo
from engine.trim.plans import PhotoPlan
from scheduler import printing
from scheduler.exporting.scope import Scope
from scheduler.orchard.yields import in_walking_order
from scheduler.photos.intake import picture_file
from scheduler.photos.planning import plan_stored
from scheduler.plans.book import pruning_year
from scheduler.plans.rules import in_units
from scheduler.settings import read_settings
from scheduler.words import counted, day_text

MOST_PAGES, HEIGHT_PT = 300, 420
COLUMNS = [
    *("block", "tree", "date", "photo", "model_version", "number", "across", "down"),
    *(name for name in CUT_COLUMNS if name not in ("tree_id", "x", "y", "z")),
]


def cut_table(scope: Scope) -> pd.DataFrame:
    parts = [
        plan.cuts.assign(block=x.block, tree=x.tree, date=x.day, photo=x["name"], model_version=x.model_version)
        for x, plan in _plans(scope, _newest(scope))
    ]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)
    return table[COLUMNS].round({"across": 3, "down": 3})


def crew_sheet(scope: Scope) -> bytes:
    """A page for each tree."""
    if len(chosen := _newest(scope)) > MOST_PAGES:
        raise PomariumError(f"A sheet holds at most {MOST_PAGES} photos. Choose one block, or one date.")
    us = read_settings(scope.farm).us_units
    parts = [part for photo, plan in _plans(scope, chosen) for part in (PageBreak(), *_page(scope, photo, plan, us))]
    if not parts:
        raise PomariumError("No photo there has a plan yet. Add one, and give its block's training system.")
    return printing.as_pdf("Pruning from photos" + " (demo)" * scope.farm.is_demo, parts[1:], us=us)


def _newest(scope: Scope) -> pd.DataFrame:
    """Each tree's last photo in walking order, and those with no tree yet. By default, of a block's last season."""
    with scope.farm.database.connect() as conn:
        known, lat, wanted = photos.find_photos(conn), blocks.all_blocks(conn).lat, scope.block_ids(conn)
    known = known[known.block_id.isin(wanted) & (known.day == scope.day if scope.day else True)]
    season = pd.Series([pruning_year(x.day, lat[x.block_id] < 0) for x in known.itertuples()], known.index)
    known = known[season == (scope.season or season.groupby(known.block_id).transform("max"))]
    known = known[known.tree_id.isna() | ~known.tree_id.duplicated()]
    return in_walking_order(known)


def _plans(scope: Scope, chosen: pd.DataFrame) -> Iterator[tuple[pd.Series, PhotoPlan]]:
    return ((photo, plan) for _, photo in chosen.iterrows() if (plan := plan_stored(scope.farm, photo).plan))


def _page(scope: Scope, photo: pd.Series, plan: PhotoPlan, us: bool) -> Iterator[Flowable]:
    tree = photo["name"] if pd.isna(photo.tree) else f"tree {photo.tree}"
    yield printing.heading(f"{photo.block}, {tree}: {counted(len(plan.cuts), 'cut')}", 15)
    key = drawing.KEY if len(plan.cuts) else drawing.NO_CUTS
    yield printing.text(" ".join([f"Photographed on {day_text(photo.day)}.", key, *plan.plan.warnings]))
    marked = drawing.marked(read_photo(picture_file(scope.farm, photo.sha256)), plan.found, plan)
    marked.save(file := BytesIO(), "JPEG")
    yield Image(file, printing.WIDTH_PT, HEIGHT_PT, kind="proportional")
    yield from (printing.text(line, 10, spaceBefore=4) for line in drawing.reasons(plan, in_units(us)))
