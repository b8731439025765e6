"""Every export, and the one way to it from the command and the pages."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from engine.errors import PomariumError
from engine.names import Export
from scheduler.exporting import formats
from scheduler.exporting.scope import Scope
from scheduler.exports import csv_parts

SHEETS, MAPS = (".csv", ".xlsx"), (".geojson", ".zip", ".shp")
WRITERS: dict[str, Callable[[pd.DataFrame, str], bytes]] = {
    ".xlsx": formats.as_xlsx,
    ".geojson": formats.as_geojson,
    ".zip": formats.as_zipped_shapefile,
}


@dataclass(frozen=True)
class Product:
    """Its makers, which take a Scope, are named within this package, so that an export loads only its own."""

    about: str
    table: str | None = None  # gives a DataFrame, whole or in parts
    table_formats: tuple[str, ...] = SHEETS
    pdf: str | None = None  # gives bytes

    @property
    def suffixes(self) -> tuple[str, ...]:
        return (".pdf",) * bool(self.pdf) + self.table_formats * bool(self.table)


PRODUCTS = {
    Export.REPORT: Product("A page for each block: its forecast, map and fruit sizes", pdf="decisions:report_pdf"),
    Export.TREES: Product(
        "Each tree, with its place, count, estimate and target", "research:last_surveyed", SHEETS + MAPS
    ),
    Export.FORECAST: Product("Each block's fruit, weight and bins, with intervals", "decisions:forecast_table"),
    Export.THINNING: Product(
        "The trees to thin, in walking order", "decisions:thinning_table", SHEETS + MAPS, "decisions:thinning_pdf"
    ),
    Export.HAND_COUNTS: Product(
        "The trees to count by hand", "decisions:hand_count_table", SHEETS + MAPS, "decisions:hand_count_pdf"
    ),
    Export.ZONES: Product("Zones of light and heavy crop, for a variable-rate sprayer", "decisions:zone_table", MAPS),
    Export.SPRAY_ZONES: Product("Zones of small and large canopy, to dose by", "canopy:spray_zone_table", MAPS),
    Export.CANOPY: Product("Each tree's canopy, and the share that pruning took", "canopy:canopy_table", SHEETS + MAPS),
    Export.GAPS: Product("The empty planting places that sparse maps show", "canopy:gap_table", SHEETS + MAPS),
    Export.OBSTACLES: Product(
        "What stood in the alleys in the last sparse map", "canopy:obstacle_table", SHEETS + MAPS
    ),
    Export.SURVEYS: Product(
        "Each tree in every survey, with the model version", "research:survey_table", SHEETS + MAPS
    ),
    Export.FRUIT: Product("Every fruit that a scan found, with its size", "research:fruit_table", SHEETS + MAPS),
    Export.CUTS: Product("Each planned cut, with its reason and the model version", "pruning:cut_table"),
    Export.PHOTO_CUTS: Product(
        "The cuts planned from photos, tree by tree", "photos:cut_table", pdf="photos:crew_sheet"
    ),
    Export.LIMBS: Product("Each limb of the planned trees, with the model version", "pruning:limb_table"),
    Export.AUDITS: Product("What was cut from each tree, by scans before and after", "pruning:audit_table"),
    Export.SCORES: Product("Each pruning's criteria, score and verdict, day by day", "research:scores"),
    Export.READINGS: Product("Every sensor reading, in UTC", "research:readings"),
    Export.CHANGES: Product("Who changed what, on the whole farm", "research:changes"),
}


def export(what: Export, scope: Scope, suffix: str) -> bytes:
    return b"".join(_files(what, scope, suffix)[suffix])


def write_export(what: Export, scope: Scope, path: Path) -> list[Path]:
    try:
        files = _files(what, scope, path.suffix.lower())
    except PomariumError as error:
        raise PomariumError(f"{path}: {error}") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    paths = [path, *map(path.with_suffix, list(files)[1:])]
    for each, content in zip(paths, files.values(), strict=True):
        _write_whole(each.resolve(), content)
    return paths


def _write_whole(path: Path, content: Iterable[bytes]) -> None:
    """A long table that was cut off would pass for a whole one, in the place of an earlier export."""
    part = path.with_name(f"{path.name}.part")
    try:
        with part.open("wb") as file:
            file.writelines(content)
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def _files(what: Export, scope: Scope, suffix: str) -> dict[str, Iterable[bytes]]:
    """The content of each, by its extension. Only a loose shapefile has more than one."""
    product = PRODUCTS[what]
    if suffix not in product.suffixes:
        endings = ", ".join(product.suffixes)
        raise PomariumError(f"The {what} export has no such format. Give a name that ends in {endings}.")
    made = resolve_name(f"{__package__}.{product.pdf if suffix == '.pdf' else product.table}")(scope)
    if suffix == ".pdf":
        return {suffix: [made]}
    tables = [made] if isinstance(made, pd.DataFrame) else chain([next(made)], made)  # A mistake is refused by now.
    marked = (table.assign(demo=True) if scope.farm.is_demo else table for table in tables)
    if suffix == ".csv":
        return {suffix: csv_parts(marked)}
    table = pd.concat(formats.fitting_a_sheet(marked) if suffix == ".xlsx" else marked, ignore_index=True)
    files = formats.shapefile_parts(table) if suffix == ".shp" else {suffix: WRITERS[suffix](table, what)}
    return {ending: [content] for ending, content in files.items()}
