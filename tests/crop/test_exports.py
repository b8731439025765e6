import io
import shutil
import subprocess
import sys
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
import shapely
from pyproj import CRS, Transformer

from engine.names import Export
from engine.scan.cloud import Frame
from engine.scan.write import write_labelled
from scheduler.crop.facts import change_settings
from scheduler.exporting import formats, registry
from scheduler.exporting.registry import PRODUCTS, export
from scheduler.exporting.scope import Scope
from scheduler.settings import change_setting
from tests.crop.conftest import Grower

US_FOOT_M = 1200 / 3937


def through_gdal(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    return pd.DataFrame(dict(zip(about["fields"], columns, strict=True))), shapely.from_wkb(shapes), about["crs"]


def pdf_pages(farm, what):
    reader = shutil.which("pdftotext") or pytest.skip("pdftotext is not installed.")
    content = export(what, Scope(farm), ".pdf")
    text = subprocess.run([reader, "-layout", "-", "-"], input=content, capture_output=True, check=True).stdout
    return [" ".join(page.split()) for page in text.decode().split("\f")[:-1]]


@pytest.mark.parametrize(
    ("epsg", "origin", "unit_m"),
    [(32632, (358_123.456, 5_610_987.654, 180), 1), (2286, (1_640_123.4, 460_987.6, 1100), US_FOOT_M)],
)
def test_gdal_finds_each_tree_within_2_cm_of_its_place_in_the_scan(pomarium, row, tmp_path, epsg, origin, unit_m):
    frame = Frame(np.array(origin, float), unit_m * np.eye(3), CRS.from_epsg(epsg))
    write_labelled(tmp_path / "row.las", replace(row.truth.scan, frame=frame), row.truth.labels)
    pomarium("import", tmp_path / "row.las", "--block", "Łąka")
    true = frame.to_file(row.truth.trees[["x", "y", "z"]].to_numpy())[:, :2]

    for name in ("trees.geojson", "trees.shp", "trees.zip", "fruit.geojson"):
        assert pomarium("export", name.split(".")[0], "--out", tmp_path / name).code == 0
        table, points, crs = through_gdal(tmp_path / name)
        read = np.column_stack(
            Transformer.from_crs(crs, epsg, always_xy=True).transform(*shapely.get_coordinates(points).T)
        )
        assert unit_m * np.linalg.norm(read - table[["x", "y"]], axis=1).max() < 0.002
        assert set(table.block) == {"Łąka"}
        if name.startswith("trees"):
            assert unit_m * np.linalg.norm(read - true, axis=1).max() < 0.1  # The network has its own error.


def test_zones_hold_every_tree_once_from_light_to_heavy(grower, farm, pomarium, tmp_path):
    row, position = np.divmod(np.arange(200), 40)
    lon, lat = (7 + position * 1.5e-5).tolist(), (50 + row * 3e-5).tolist()
    grower.give(lon=lon, lat=lat, date="2025-08-20", fruit_count=(50 + 2 * position).tolist())
    change_settings(farm, 1, zones=4)

    pomarium("export", "zones", "--out", tmp_path / "zones.shp")

    zones, shapes, _ = through_gdal(tmp_path / "zones.shp")
    assert shapely.is_valid(shapes).all()
    assert [shapely.contains_xy(shape, lon, lat).sum() for shape in shapes] == zones.trees.tolist() == [50] * 4
    assert zones.fruit.tolist() == [59, 79, 99, 119]
    assert zones.rate_pct.tolist() == pytest.approx([66, 89, 111, 134], abs=0.5)


def test_a_name_that_looks_like_a_formula_stays_text(farm):
    Grower(farm, "=1+1").give(tree=["#N/A", "@x"], date="2025-08-20", fruit_count=[5, None])

    sheet = openpyxl.load_workbook(io.BytesIO(export(Export.TREES, Scope(farm), ".xlsx"))).active

    assert [(cell.value, cell.data_type) for cell in sheet[2][:2]] == [("=1+1", "s"), ("#N/A", "s")]
    assert [cell.value for cell in sheet["K"]] == ["fruit_count", 5, None]
    assert b"\n'=1+1,'@x" in export(Export.TREES, Scope(farm), ".csv")


def test_rows_are_walked_in_their_natural_order(farm):
    rows = ["3", "3A", "4", "A2", "A10", "B1", "10", "AA"]
    Grower(farm, "North").give(row=rows[::-1], position=1, date="2025-08-20", fruit_count=5)

    table = pd.read_csv(io.BytesIO(export(Export.TREES, Scope(farm), ".csv")))

    assert table.row.tolist() == rows


def test_an_export_that_fails_leaves_the_earlier_one(grower, farm, pomarium, tmp_path, monkeypatch):
    def cut_off(tables):
        yield b"block"
        raise KeyboardInterrupt

    grower.survey()
    (path := tmp_path / "trees.csv").write_text("earlier")
    monkeypatch.setattr(registry, "csv_parts", cut_off)
    monkeypatch.setattr(formats, "MOST_SHEET_ROWS", 2)

    with pytest.raises(KeyboardInterrupt):
        registry.write_export(Export.TREES, Scope(farm), path)

    assert "holds only 2 rows" in pomarium("export", "trees", "--out", tmp_path / "trees.xlsx").err
    assert [each.read_text() for each in tmp_path.glob("trees.*")] == ["earlier"]


def test_the_hand_count_sheet_is_the_same_each_time_and_reads_back_filled_in(grower, farm, pomarium, tmp_path):
    grower.survey()
    pomarium("export", "hand-counts", "--out", tmp_path / "sheet.xlsx")
    sheet = pd.read_excel(tmp_path / "sheet.xlsx", dtype={"tree": str}, engine="openpyxl")

    assert all(f" {tree} " in pdf_pages(farm, Export.HAND_COUNTS)[0] for tree in sheet.tree[:2])
    sheet.assign(hand_count=100).to_excel(tmp_path / "sheet.xlsx", index=False)
    assert "Stored 15 hand counts" in pomarium("import", tmp_path / "sheet.xlsx").out
    assert grower.crop().calibration.trees == 15


def test_the_report_is_one_page_in_the_farms_units_with_its_name_intact(farm):
    grower = Grower(farm, "Сад <b>Łąka")
    grower.survey(fruit_size=75, trunk_diameter_mm=50)
    grower.count()
    grower.give(planted_trees=200, area_ha=0.1)
    grower.season(full_bloom="2025-05-22", harvest="2025-10-14")
    change_setting(farm, "us_units", True)

    (page,) = pdf_pages(farm, Export.REPORT)

    assert all(words in page for words in ("Сад <b>Łąka", "20,000 18,800 to 21,200", "Bushels 353", "0.25 acres"))
    assert "1-4 1.97 125 118 7 1-5 1.97 150 118 32" in pdf_pages(farm, Export.THINNING)[0]


def test_every_export_writes_each_of_its_formats(orchard, grower, farm, pomarium, tmp_path):
    orchard.scan(gone="position == 12")
    change_settings(farm, 1, most_fruit=10)
    orchard.dormant_scan()
    grower.count(counts=[30] * 5)

    for what, product in PRODUCTS.items():
        # Made-up scans have no canopy and no photo; the tests of sparse maps and of photos make those exports.
        elsewhere = "canopy", "spray-zones", "gaps", "obstacles", "photo-cuts"
        for suffix in product.suffixes if what not in elsewhere else ():
            done = pomarium("export", what, "--out", tmp_path / f"{what}{suffix}")
            assert (done.code, done.err) == (0, "")

    surveys, fruit = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("surveys", "fruit"))
    assert surveys.groupby("stage").fruit_estimate.sum().to_dict() == {"dormant": 0, "fruit": 19 * 30}
    assert set(fruit.groupby("tree").size()) == {20}
    assert set(fruit.model_version) == set(surveys.model_version) == {"made-up"}
    assert through_gdal(tmp_path / "trees.shp")[0].tags.isna().all()
    assert len(through_gdal(tmp_path / "thinning.shp")[0]) == 19


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("zones", "zones.csv"), "ends in .geojson, .zip, .shp"),
        (("trees", "trees.shp"), "None of these has a place on Earth"),
        (("thinning", "list.pdf"), "its trees have no targets"),
        (("report", "report.pdf", "--season", "2020"), "No survey of fruit"),
        (("trees", "trees.csv", "--date", "2020-01-01"), "no survey of 2020-01-01"),
    ],
)
def test_an_export_that_cannot_be_made_says_why_and_writes_nothing(grower, pomarium, tmp_path, arguments, cause):
    grower.survey()

    done = pomarium("export", arguments[0], "--out", tmp_path / arguments[1], *arguments[2:])

    assert (done.code, (tmp_path / arguments[1]).exists()) == (1, False)
    assert cause in " ".join(done.err.split())


def test_each_product_s_makers_exist_and_are_loaded_only_when_asked_for():
    makers = [name for product in PRODUCTS.values() for name in (product.table, product.pdf) if name]
    check = "import sys, scheduler.exporting.registry; print({'reportlab', 'laspy'} & set(sys.modules))"

    assert all(callable(resolve_name(f"scheduler.exporting.{name}")) for name in makers)
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"
