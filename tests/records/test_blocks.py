import json
import zipfile

import numpy as np
import pytest
import shapefile
from pyproj import CRS, Transformer

from db import blocks
from engine.errors import PomariumError
from scheduler.orchard.blocks import add_block, delete_block, save_block
from scheduler.orchard.places import area_ha


def box(orchard, west_m, east_m):
    return orchard.on_earth([[west_m, -5], [west_m, 15], [east_m, 15], [east_m, -5], [west_m, -5]]).tolist()


def geojson(outlines):
    areas = [
        {"properties": {"Name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        for name, ring in outlines.items()
    ]
    return json.dumps({"type": "FeatureCollection", "features": [{"type": "Feature", **area} for area in areas]})


def write_geojson(folder, outlines):
    (folder / "farm.geojson").write_text(geojson(outlines))
    return folder / "farm.geojson"


def write_kmz(folder, outlines):
    marks = "".join(
        f"<Placemark><name>{name}</name><Polygon><outerBoundaryIs><LinearRing><coordinates>"
        + "\n".join(f"{lon}, {lat},0" for lon, lat in ring)
        + "</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>"
        for name, ring in outlines.items()
    )
    with zipfile.ZipFile(folder / "farm.kmz", "w") as archive:
        archive.writestr("doc.kml", f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{marks}</Document></kml>')
    return folder / "farm.kmz"


def write_shapefile(folder, outlines):
    with shapefile.Writer(folder / "farm") as writer:
        writer.field("BLOCK_NAME", "C")
        for name, ring in outlines.items():
            writer.poly(
                [
                    np.transpose(
                        Transformer.from_crs(4326, 32632, always_xy=True).transform(*np.transpose(ring))
                    ).tolist()
                ]
            )
            writer.record(name)
    (folder / "farm.prj").write_text(CRS(32632).to_wkt("WKT1_ESRI"))
    return folder / "farm.shp"


@pytest.mark.parametrize("write", [write_geojson, write_kmz, write_shapefile])
def test_outlines_give_blocks_with_their_area_and_place(orchard, pomarium, tmp_path, write):
    outlines = {"Hügel": box(orchard, 0, 100), "East": box(orchard, 100, 150)}

    assert pomarium("import", write(tmp_path, outlines)).code == 0

    known = orchard.ask(blocks.all_blocks)
    assert dict(zip(known.name, known.apply(area_ha, axis=1), strict=True)) == pytest.approx(
        {"Hügel": 0.2, "East": 0.1}, rel=1e-3
    )
    assert list(known.lat) == pytest.approx([50, 50], abs=1e-4)


def test_outlines_are_one_block_whatever_the_case_and_a_number_is_named_as_in_a_table(orchard, give):
    names = "North", "north", 3.0, 0
    give(geojson({name: box(orchard, 50 * at, 50 * at + 50) for at, name in enumerate(names)}), name="farm.geojson")

    known = orchard.ask(blocks.all_blocks)
    assert {block["name"]: area_ha(block) for _, block in known.iterrows()} == pytest.approx(
        {"North": 0.2, "3": 0.1, "0": 0.1}, rel=1e-3
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "a.geojson",
            '{"type": "Polygon", "coordinates": [[[358000, 5610000], [358100, 5610000], [358000, 5610100]]]}',
            "no CRS",
        ),
        ("a.geojson", '{"type": "Point", "coordinates": [7, 50]}', "no polygon"),
        ("a.geojson", '{"type": "Polygon", "coordinates": [[[7, 50], [7.1, 50], [7, 50.1]]]}', "--block"),
        ("a.geojson", "[" * 100_000, "nested too deep"),
        ("a.kml", "<kml><Placemark>", "cannot be read"),
    ],
    ids=range(5),
)
def test_a_bad_outline_is_refused_with_its_cause(orchard, give, name, text, cause):
    assert cause in give(text, name=name).err
    assert orchard.ask(blocks.all_blocks).empty


@pytest.mark.parametrize("outlines_first", [True, False])
def test_rows_that_cross_two_blocks_are_split_between_them(plant, give, outlines_first):
    orchard = plant(rows=3)
    outlines = geojson({"West": box(orchard, -5, 11.5), "East": box(orchard, 11.5, 30)})

    if outlines_first:
        give(outlines, name="farm.geojson")
    orchard.scan(block="West", where="position <= 14", fruit=slice(0, 14))
    orchard.scan(block="West", where="position >= 9", fruit=slice(5, 20), gps=(0.5, 0.6, 1))
    orchard.scan(block="West", where="position >= 10", fruit=slice(0, 14), gps=(-0.9, 0, -1))
    orchard.scan(block="West", where="position <= 13", fruit=slice(5, 20), gps=(0, -1, 0))
    if not outlines_first:
        give(outlines, name="farm.geojson")

    table = orchard.table()
    assert table.block.value_counts().to_dict() == {"West": 36, "East": 24}
    assert set(table.fruit_count) == {20}


def test_an_empty_cell_in_a_later_table_erases_nothing(orchard, give):
    give("block,lat,lon,timezone,system,cultivar\nNorth,46.5,11.3,europe/rome,Tall Spindle,Gala\n")
    give("Block;Variety;Area (acres)\nnorth;;10\n")

    block = orchard.ask(blocks.all_blocks).iloc[0]
    assert block[["timezone", "system", "cultivar"]].tolist() == ["Europe/Rome", "tall-spindle", "Gala"]
    assert block.area_ha == pytest.approx(4.047, abs=0.001)


def test_a_harvest_before_bloom_is_refused(orchard, give):
    give("block,year,full_bloom\nNorth,2025,2025-04-20\n")

    assert "in that order" in give("block,year,harvest\nNorth,2025,2025-03-01\n").err
    assert orchard.ask(blocks.all_seasons).harvest.isna().all()


def test_a_block_is_renamed_but_not_to_anothers_name_and_is_deleted_only_when_empty(orchard, farm):
    orchard.scan()
    spare = add_block(farm, "Spare")

    with pytest.raises(PomariumError, match="already a block"):
        save_block(farm, spare, {"block": "NORTH", "cultivar": None})
    with pytest.raises(PomariumError, match="so it stays"):
        delete_block(farm, 1)
    save_block(farm, 1, {"block": "Top field", "cultivar": "Gala"})
    delete_block(farm, spare)

    assert list(orchard.ask(blocks.all_blocks).name) == ["Top field"]
