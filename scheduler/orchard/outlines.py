"""Read blocks' outlines from GeoJSON, KML or a shapefile."""

import io
import json
import re
import struct
import zipfile
from collections.abc import Iterator
from functools import lru_cache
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
from scheduler.unpacking import ZIP_DAMAGE, check_depth, json_documents, members_of, unpacked
from scheduler.words import one_line

MOST_BYTES, MOST_CORNERS, MOST_CROSSINGS, MOST_OUTLINES = 50 << 20, 200_000, 10_000, 10_000
AGAIN = "Export the outlines again."
NAME_FIELDS = ("block", "blockname", "name", "field", "fieldname", "title", "label", "blockid")
SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg")
DAMAGE = (LookupError, TypeError, AttributeError, OverflowError, SyntaxError, struct.error, *ZIP_DAMAGE)

Feature = tuple[dict[str, Any], shapely.Geometry]


def read_outlines(path: Path, name: str) -> dict[str, shapely.Geometry]:
    """In degrees, by name. Those that the file does not name are together under ""."""
    if path.stat().st_size > MOST_BYTES:
        raise PomariumError(f"{name}: it is over the limit of {MOST_BYTES >> 20} MB. Export only the blocks' outlines.")
    try:
        return _by_name(_features(_members(path, name), name), name)
    except (*DAMAGE, shapefile.ShapefileException, shapely.errors.ShapelyError, ProjError) as error:
        cause = one_line(str(error))[:200]
        raise PomariumError(f"{name}: the outlines cannot be read ({cause}). Export them again.") from error


def _by_name(features: Iterator[Feature], name: str) -> dict[str, shapely.Geometry]:
    named, spellings = dict[str, list[shapely.Geometry]](), dict[str, str]()
    for count, (fields, geometry) in enumerate((each for each in features if shapely.get_dimensions(each[1])), 1):
        if count > MOST_OUTLINES:
            raise PomariumError(f"{name}: it is past the limit of {MOST_OUTLINES:,} shapes. Export only the blocks.")
        if not (area := as_outline(geometry, name)).is_empty:
            label = _label(fields)
            named.setdefault(spellings.setdefault(label.casefold(), label), []).append(area)
    if not named:
        raise PomariumError(f"{name}: it holds no polygon. Draw each block as an area, not as points or an open line.")
    return {label: _joined(areas, name) for label, areas in named.items()}


def _label(fields: dict[str, Any]) -> str:
    """A GIS may keep block 3 as the number 3.0."""
    spelt = {
        re.sub(r"[\W_]", "", key).lower(): f"{value:.15g}" if isinstance(value, float) else one_line(str(value))
        for key, value in fields.items()
        if value is not None
    }
    return next(filter(None, map(spelt.get, NAME_FIELDS)), "")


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
    return _joined([*rings, *(part for part in parts if part.geom_type == "Polygon")], name)


def _joined(areas: list[shapely.Geometry], name: str) -> shapely.Geometry:
    """A scribble of a few thousand corners crosses itself millions of times, and would take hours to mend."""
    if len(areas) == 1 and areas[0].is_valid:
        return areas[0]
    corners, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(areas)), return_index=True)
    edges = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)[ring[:-1] == ring[1:]])
    index, crossings = shapely.STRtree(edges), 0
    for at in range(0, len(edges), 16):
        if (crossings := crossings + index.query(edges[at : at + 16], "crosses").shape[1]) > 2 * MOST_CROSSINGS:
            raise PomariumError(f"{name}: an outline crosses itself over {MOST_CROSSINGS:,} times. Draw it again.")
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
        members = [each for each in members_of(archive, name, MOST_BYTES) if "__MACOSX" not in each.filename]
        return {PurePosixPath(each.filename.lower()): b"".join(unpacked(archive, each)) for each in members}


def _features(members: dict[PurePosixPath, bytes], name: str) -> Iterator[Feature]:
    for path, content in members.items():
        if path.suffix == ".kml":
            yield from _kml(content, name)
        elif path.suffix in (".geojson", ".json"):
            for document in json_documents(content.decode(json.detect_encoding(content)), name, AGAIN):
                yield from _geojson(document)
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

    if b"<!ENTITY" in content.replace(b"\0", b""):  # Entities multiply a file's size, and no map's program writes any.
        raise ValueError("it defines XML entities")
    check_depth(root := ElementTree.fromstring(content.lstrip()), iter, name, AGAIN)
    for mark in root.iterfind(".//{*}Placemark"):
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
    return shapely.transform(geometry, _to_degrees(crs).transform, interleaved=False)


@lru_cache(8)
def _to_degrees(crs: str) -> Transformer:
    return Transformer.from_crs(CRS(crs), 4326, always_xy=True)
