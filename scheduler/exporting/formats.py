"""A table as a file. For a map it needs `geometry` in degrees, or else `lon` and `lat`."""

import io
import json
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import shapefile
import shapely
from pyproj import CRS
from xlsxwriter import Workbook

from db.frames import python_values, records
from engine.errors import PomariumError
from scheduler.words import printable

MOST_SHEET_ROWS, ROWS_AT_ONCE = 1_048_575, 10_000
LONGEST_FIELD = 254  # bytes
SHORT_NAMES = {  # A shapefile's have ten letters at most.
    "fruit_count": "fruit_seen",
    "cluster_count": "clusters",
    "fruit_diameter_mm": "fruit_mm",
    "trunk_diameter_mm": "trunk_mm",
    "fruit_estimate": "fruit_est",
    "counted_by_hand": "by_hand",
    "fruit_per_cm2": "per_cm2",
    "model_version": "model",
    "diameter_mm": "fruit_mm",
    "canopy_volume_m3": "canopy_m3",
    "leaf_wall_area_m2": "wall_m2",
    "canopy_m3_per_ha": "m3_per_ha",
    "wall_m2_per_ha": "m2_per_ha",
    "volume_before_m3": "before_m3",
    "volume_after_m3": "after_m3",
    "removed_share": "removed",
    "beside_tree": "beside",
}


def fitting_a_sheet(tables: Iterable[pd.DataFrame]) -> Iterable[pd.DataFrame]:
    """Refuses as soon as there are too many rows, and not once all are in memory."""
    rows = 0
    for table in tables:
        if (rows := rows + len(table)) > MOST_SHEET_ROWS:
            raise PomariumError(
                f"A spreadsheet holds only {MOST_SHEET_ROWS:,} rows. Export CSV, or one block or season."
            )
        yield table


def as_xlsx(table: pd.DataFrame, name: str) -> bytes:
    with Workbook(file := io.BytesIO(), {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, table.shape[1] - 1, 15)  # A date would show as ### in the usual width.
        sheet.write_row(0, 0, list(table))
        day, moment = (book.add_format({"num_format": shown}) for shown in ("yyyy-mm-dd", "yyyy-mm-dd h:mm:ss"))
        for first in range(0, len(table), ROWS_AT_ONCE):
            columns = (python_values(column) for _, column in table.iloc[first : first + ROWS_AT_ONCE].items())
            for row, values in enumerate(zip(*columns, strict=True), first + 1):
                for at, value in enumerate(values):
                    if isinstance(value, str) and value:  # `write` would take "=..." for a formula.
                        sheet.write_string(row, at, printable(value))
                    elif isinstance(value, date):
                        sheet.write_datetime(row, at, value, moment if isinstance(value, datetime) else day)
                    elif value is not None:
                        sheet.write(row, at, value)
    return file.getvalue()


def as_geojson(table: pd.DataFrame, name: str) -> bytes:
    """What has no place on Earth is kept, with no geometry."""
    shapes, facts = _split(table)
    features = [
        {"type": "Feature", "geometry": None if shape is None else shape.__geo_interface__, "properties": row}
        for shape, row in zip(shapely.orient_polygons(shapes), records(facts), strict=True)
    ]
    collection = {"type": "FeatureCollection", "name": name, "features": features}
    return json.dumps(collection, default=str, ensure_ascii=False, allow_nan=False).encode()


def shapefile_parts(table: pd.DataFrame) -> dict[str, bytes]:
    """By extension."""
    shapes, facts = _split(table)
    files = {part: io.BytesIO() for part in ("shp", "shx", "dbf")}
    kind = shapefile.POLYGON if "geometry" in table else shapefile.POINT
    with shapefile.Writer(shp=files["shp"], shx=files["shx"], dbf=files["dbf"], shapeType=kind) as writer:
        for name, column in facts.items():
            writer.field(SHORT_NAMES.get(name, name), *(field := _field(column.dropna())))
            if field[0] == "C":
                facts = facts.assign(**{name: column.astype("str").fillna("")})
        for shape, row in zip(shapes, records(facts), strict=True):
            writer.null() if shape is None else writer.shape(shape.__geo_interface__)
            writer.record(*(_cut(value) if isinstance(value, str) else value for value in row.values()))
    parts = {f".{part}": file.getvalue() for part, file in files.items()}
    return parts | {".prj": CRS.from_epsg(4326).to_wkt("WKT1_ESRI").encode(), ".cpg": b"UTF-8"}


def as_zipped_shapefile(table: pd.DataFrame, name: str) -> bytes:
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as bundle:
        for suffix, content in shapefile_parts(table).items():
            bundle.writestr(name + suffix, content)
    return file.getvalue()


def _split(table: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
    if "geometry" in table:
        return table.geometry.to_numpy(), table.drop(columns="geometry")
    if len(table) and table.lon.isna().all():
        raise PomariumError("None of these has a place on Earth. Place the scans on the Scans page, or export CSV.")
    shapes = shapely.points(table[["lon", "lat"]].to_numpy(float))
    shapes[table.lon.isna()] = None
    return shapes, table


def _field(known: pd.Series) -> tuple[Any, int, int]:
    """Its type, width and decimals."""
    if pd.api.types.is_bool_dtype(known):
        return "L", 1, 0
    if pd.api.types.is_numeric_dtype(known):
        return ("N", 9, 0) if pd.api.types.is_integer_dtype(known) else ("N", 19, 8)
    if len(known) and isinstance(known.iloc[0], date):
        return "D", 8, 0
    return "C", max([1, *(len(_cut(str(text)).encode()) for text in known.unique())]), 0


def _cut(text: str) -> str:
    return text.encode()[:LONGEST_FIELD].decode(errors="ignore")
