"""Whatever a name holds, it stays text in files, paths and the terminal."""

import csv
import io
import json
import shutil
import subprocess
from datetime import date

import openpyxl
import pandas as pd
import pytest
import shapefile

from cli.console import PlainConsole
from engine.names import Export
from scheduler import exports, printing
from scheduler.details import Details
from scheduler.exporting.registry import export
from scheduler.exporting.scope import Scope
from scheduler.exports import as_csv
from scheduler.importing import take_in
from scheduler.loggers.uplinks import read_uplink, uplink_rows
from scheduler.tables.grid import read_grids
from tests.limits.samples import CHIRP, TEXTS, parts_of, zipped

NAMES = [
    *("=1+1", "+A", "-B", "@C", "<b>D</b> & <img src='x'/>", 'say "E", F', "[bold]G[/] :smile:", "%s {0} \\1"),
    *("../../H", "C:\\I", "NUL", "_x0041_", "<r>J</r>", "{=1}", "Łąka Яблоня", "苹果园", "りんご園", "사과"),
]
STEERING = "a\x1b[2J\x00\x07\x9b\u202e\uffffb"


def test_names_come_back_the_same_from_every_format(farm, tmp_path_factory):
    counts = pd.DataFrame({"block": "../CON", "tree": NAMES, "date": "2025-08-20", "fruit_count": 5, "lat": 45})
    table = counts.assign(lon=11 + counts.index / 10_000).to_csv(index=False).encode()
    take_in(farm, io.BytesIO(table), Details("../../aux.csv"))
    files = {suffix: export(Export.TREES, Scope(farm), suffix) for suffix in (".csv", ".xlsx", ".geojson", ".zip")}

    cells = [row["tree"] for row in csv.DictReader(io.StringIO(files[".csv"].decode("utf-8-sig")))]
    assert set(cells) == {"'" * (name[0] in "=+-@") + name for name in NAMES}
    assert {cell.data_type for cell in openpyxl.load_workbook(io.BytesIO(files[".xlsx"])).active["B"]} == {"s"}
    (saved := tmp_path_factory.mktemp("sheet") / "trees.xlsx").write_bytes(files[".xlsx"])
    _, *rows = read_grids(saved, "trees.xlsx")[0].cells[1]  # Unlike openpyxl, it reads _x0041_ as Excel does.
    assert set(rows) == set(NAMES)
    assert {each["properties"]["tree"] for each in json.loads(files[".geojson"])["features"]} == set(NAMES)
    assert set(parts := parts_of(files[".zip"])) == {f"trees.{end}" for end in ("shp", "shx", "dbf", "prj", "cpg")}
    assert {row.tree for row in shapefile.Reader(dbf=io.BytesIO(parts["trees.dbf"])).records()} == set(NAMES)
    assert [path.name for path in farm.folder.parent.iterdir()] == [farm.folder.name]


def test_a_formula_is_disarmed_in_a_column_of_any_type():
    table = pd.DataFrame({"a": pd.Categorical(["=1", "x"]), "b": ["\t=2", -3], "c": [-1.5, None]})

    assert as_csv(table).decode("utf-8-sig").splitlines() == ["a,b,c", "'=1,'\t=2,-1.5", "x,-3,"]


def test_a_csv_file_spells_every_type_as_pandas_does(monkeypatch):
    monkeypatch.setattr(exports, "ROWS_AT_ONCE", 2)
    columns = {
        "text, quoted": ['a "b"', "c\nd", None],
        "number": [1e-5, 2.0, None],
        "single": pd.Series([0.1, 1e20, None], dtype="float32"),
        "whole": pd.array([-1, None, 2**60]),
        "truth": [True, False, True],
        "day": [date(2025, 8, 20), None, None],
        "time": pd.to_datetime(["2025-08-20 12:30", None, "2025-08-21 01:00"]),
        "nothing": None,
    }
    table = pd.DataFrame(columns)

    assert as_csv(table) == table.to_csv(index=False, lineterminator="\n").encode("utf-8-sig")
    assert as_csv(pd.DataFrame({"a": ["\u00a0=1", "b\rc"], "d": [-0.0, 0.0]}))[3:].decode() == (
        'a,d\n\'\u00a0=1,0.0\n"b\rc",0.0\n'
    )


def test_an_archives_members_are_never_paths(farm):
    receipt = take_in(farm, io.BytesIO(zipped({"../../out.kml": TEXTS["blocks.kml"]})), Details("blocks.zip"))

    assert not any((folder / "out.kml").exists() for folder in (farm.folder, *farm.folder.parents))
    assert receipt.message == "Stored the outline of A."


def test_a_pdf_prints_names_as_they_are():
    reader = shutil.which("pdftotext") or pytest.skip("pdftotext is not installed.")
    parts = [*map(printing.heading, NAMES), printing.table(pd.DataFrame({"Tree": [*NAMES, STEERING]}))]

    made = subprocess.run([reader, "-", "-"], input=printing.as_pdf("<i>果", parts), capture_output=True, check=True)

    lines = made.stdout.decode().splitlines()
    assert {name: lines.count(name) for name in NAMES} == dict.fromkeys(NAMES, 2)
    assert {"a [2J b", "<i>果 · page 1 · pomarium"} <= set(lines)


def test_a_pdf_says_what_it_cannot_print():
    reader = shutil.which("pdftotext") or pytest.skip("pdftotext is not installed.")
    printed = {
        "بستان التفاح 2": "[cannot print Arabic] 2",
        "R1 מטע": "R1 [cannot print Hebrew]",
        "สวนผลไม้": "[cannot print Thai]",
        "सेब का बाग": "[cannot print Devanagari]",
        "Gala 🍎": "Gala [cannot print this]",
        "Re\u0301my": "Rémy",
    }
    parts = [*map(printing.heading, printed), printing.table(pd.DataFrame({"Tree": list(printed)}))]

    made = subprocess.run([reader, "-", "-"], input=printing.as_pdf("", parts), capture_output=True, check=True)

    assert [made.stdout.decode().splitlines().count(line) for line in printed.values()] == [2] * len(printed)


def test_signs_that_are_not_text_become_spaces_on_the_way_in(farm):
    take_in(farm, io.BytesIO(f"block,tree,fruit_count\nA,{STEERING},5".encode()), Details("counts.csv"))
    event = CHIRP | {"deviceInfo": {"deviceName": STEERING + "\ud800"}, "object": {"par \0x": 1, "par y": 2}}

    assert b"\nA,a [2J b," in export(Export.TREES, Scope(farm), ".csv")
    assert list(uplink_rows([read_uplink(json.dumps(event).encode())]).sensor) == ["a [2J b? x", "a [2J b? y"]


def test_a_name_cannot_steer_the_terminal(pomarium, tmp_path):
    said = pomarium("inspect", tmp_path / "[red]:smile:\x1b[2J.csv").err

    assert "[red]:smile: [2J.csv" in said


def test_a_sign_that_a_windows_log_cannot_hold_is_spelt_out():
    PlainConsole(file=(log := io.TextIOWrapper(io.BytesIO(), "cp1252"))).print("Łąka, 5 °C")

    assert log.buffer.getvalue().strip() == b"\\u0141\\u0105ka, 5 \xb0C"
