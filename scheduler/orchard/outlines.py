"""Read blocks' outlines from GeoJSON, KML or a shapefile."""

import io
import json
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapefile
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from shapely.geometry import shape

from engine.errors import PomariumError

MOST_BYTES, MOST_CORNERS = 50 << 20, 200_000
NAME_FIELDS = ("block", "blockname", "name", "field", "fieldname", "title", "label", "blockid")
SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg")
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, SyntaxError, RuntimeError, struct.error)

Feature = tuple[dict[str, Any], shapely.Geometry]


def read_outlines(path: Path, name: str) -> dict[str, shapely.Geometry]:
    """In degrees, by name. Those that the file does not name are together under ""."""
    if path.stat().st_size > MOST_BYTES:
        raise PomariumError(f"{name}: it is over the limit of {MOST_BYTES >> 20} MB. Export only the blocks' outlines.")
    try:
        features = list(_features(_members(path, name), name))
    except (*DAMAGE, zipfile.BadZipFile, shapefile.ShapefileException, shapely.errors.ShapelyError, ProjError) as error:
        raise PomariumError(f"{name}: the outlines cannot be read ({error}). Export them again.") from error
    named: dict[str, list[shapely.Geometry]] = {}
    for fields, geometry in features:
        spelt = {
            re.sub(r"[\W_]", "", key).lower(): " ".join(str(value).split()) for key, value in fields.items() if value
        }
        if not (area := as_outline(geometry, name)).is_empty:
            named.setdefault(next((spelt[key] for key in NAME_FIELDS if key in spelt), ""), []).append(area)
    if not named:
        raise PomariumError(f"{name}: it holds no polygon. Draw each block as an area, not as points or an open line.")
    return {label: shapely.union_all(areas) for label, areas in named.items()}


def as_outline(geometry: shapely.Geometry, name: str) -> shapely.Geometry:
    """The area that it encloses, mended if its edge crosses itself. A closed line serves as well."""
    corners = shapely.get_coordinates(geometry)
    if len(corners) > MOST_CORNERS:
        raise PomariumError(f"{name}: an outline has over {MOST_CORNERS:,} corners. Simplify it.")
    if not (np.abs(corners) <= (180, 90)).all():
        raise PomariumError(
            f"{name}: its coordinates are not longitude and latitude, and it names no CRS. "
            "Export it in WGS 84, or zip a shapefile together with its .prj file."
        )
    parts = shapely.get_parts(shapely.get_parts(shapely.force_2d(geometry)))
    rings = [shapely.Polygon(part) for part in parts if part.geom_type == "LineString" and part.is_closed]
    areas = [*rings, *(part for part in parts if part.geom_type == "Polygon")]
    return shapely.union_all(shapely.make_valid(np.array(areas, object), method="structure", keep_collapsed=False))


def bundle_shapefile(parts: dict[str, bytes]) -> io.BytesIO:
    """A shapefile's several files, by name, as one zip."""
    with zipfile.ZipFile(bundle := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(f"blocks{PurePosixPath(name).suffix}", content)
    bundle.seek(0)
    return bundle


def _members(path: Path, name: str) -> dict[PurePosixPath, bytes]:
    if not zipfile.is_zipfile(path):
        return {PurePosixPath(name.lower()): path.read_bytes()}
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise PomariumError(f"{name}: it unpacks to over {MOST_BYTES >> 20} MB. Export only the blocks' outlines.")
        return {
            PurePosixPath(each.lower()): archive.read(each) for each in archive.namelist() if "__MACOSX" not in each
        }


def _features(members: dict[PurePosixPath, bytes], name: str) -> Iterator[Feature]:
    for path, content in members.items():
        if path.suffix == ".kml":
            yield from _kml(content, name)
        elif path.suffix in (".geojson", ".json"):
            yield from _geojson(json.loads(content))
        elif path.suffix == ".shp":
            yield from _shapefile({suffix: members.get(path.with_suffix(suffix), b"") for suffix in SHAPEFILE})


def _geojson(document: dict[str, Any]) -> Iterator[Feature]:
    crs = (document.get("crs") or {}).get("properties", {}).get("name")  # QGIS still writes one.
    for feature in document.get("features", [document]):
        if geometry := feature.get("geometry", feature):
            yield feature.get("properties") or {}, _in_degrees(shape(geometry), crs)


def _kml(content: bytes, name: str) -> Iterator[Feature]:
    def ring(element: ElementTree.Element) -> list[list[float]]:
        return [
            [float(x) for x in corner.split(",")[:2]] for corner in re.sub(r"\s*,\s*", ",", element.text or "").split()
        ]

    for mark in ElementTree.fromstring(content.lstrip()).iterfind(".//{*}Placemark"):
        fields = {"name": mark.findtext("{*}name")}
        fields |= {each.get("name", ""): "".join(each.itertext()) for each in mark.iterfind(".//{*}SimpleData")}
        for polygon in mark.iterfind(".//{*}Polygon"):
            outer, *holes = (
                ring(each)
                for side in ("outer", "inner")
                for each in polygon.iterfind(f"{{*}}{side}BoundaryIs//{{*}}coordinates")
            )
            yield fields, shapely.Polygon(outer, holes)
        for line in mark.iterfind(".//{*}LineString/{*}coordinates"):
            yield fields, shapely.LineString(ring(line))


def _shapefile(parts: dict[str, bytes]) -> Iterator[Feature]:
    files: dict[str, Any] = {
        suffix[1:]: io.BytesIO(parts[suffix]) for suffix in SHAPEFILE if parts[suffix] and suffix != ".prj"
    }
    with shapefile.Reader(**files, encodingErrors="replace") as reader:
        records = [record.as_dict() for record in reader.records()] if parts[".dbf"] else [{}] * len(reader)
        for fields, each in zip(records, reader.shapes(), strict=True):
            if each.shapeType != shapefile.NULL:
                yield fields, _in_degrees(shape(each), parts[".prj"].decode("latin-1"))


def _in_degrees(geometry: shapely.Geometry, crs: str | None) -> shapely.Geometry:
    if not crs:
        return geometry
    return shapely.transform(
        geometry, Transformer.from_crs(CRS(crs), 4326, always_xy=True).transform, interleaved=False
    )
