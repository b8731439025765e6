import csv
import io
from datetime import date, datetime

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.errors import PomariumError
from scheduler.loggers.read import read_file
from scheduler.tables import kinds
from scheduler.tables.check import check_rows
from scheduler.tables.grid import read_grids
from scheduler.tables.read import peek, suggest

COUNTS = "block,tree,date,hand_count\nCôte,007,2025-08-14,120\nNA,3-12,2025-08-15,0\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (COUNTS, "utf-8-sig"),
        (COUNTS, "cp1252"),
        (COUNTS.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        ("sep=;\r\n" + COUNTS.replace(",", ";").replace("\n", "\r"), "utf-8"),
        ("Counts, August\n\n" + COUNTS.replace(",", " ; ").replace("\n", ";\n;;;\n"), "utf-8"),
        (COUNTS.replace("hand_count", "Hand Count (fruit)") + "Total,,,120\n", "utf-8"),
        (COUNTS.replace("2025-08-14", "14.8.2025").replace("2025-08-15", "15 Aug 2025"), "utf-8"),
        (COUNTS.replace("2025-08-14", "8/14/25").replace("2025-08-15", '"Friday, August 15th, 2025"'), "utf-8"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, text, encoding):
    table = read_file(*saved(text, encoding=encoding))

    assert table.kind is kinds.HAND_COUNTS
    assert table.rows.to_numpy().tolist() == [
        ["Côte", "007", date(2025, 8, 14), 120],
        ["NA", "3-12", date(2025, 8, 15), 0],
    ]


@pytest.mark.parametrize(
    ("text", "kind", "row"),
    [
        (
            "Block;Lat;Lon;Time zone;System;Area (acres)\nA;46,125;11,5;europe/rome;Tall Spindle;10",
            kinds.BLOCKS,
            ["A", 46.125, 11.5, "Europe/Rome", "tall-spindle", 4.0468564224],
        ),
        ("block,lat,lon\nA,46.5,−11.35", kinds.BLOCKS, ["A", 46.5, -11.35]),
        ("block,year,Harvest (t),Harvest\nA,2025,1.5,45900", kinds.SEASONS, ["A", 2025, date(2025, 8, 31), 1500]),
        ('block,year,harvest_kg\nA,2025,"12,345.5"', kinds.SEASONS, ["A", 2025, 12345.5]),
        ("block,year,yield\n,,t\nA,2025,2", kinds.SEASONS, ["A", 2025, 2000]),
        ("sensor,block,role,to\n01,A,Canopy,", kinds.SENSORS, ["01", "A", "canopy", None]),
        ("block,date,removed_share\nA,20250601,25%", kinds.PRUNINGS, ["A", date(2025, 6, 1), 0.25]),
        ('row,position,buds\n3,12.0,"1,204"', kinds.TREE_COUNTS, ["3", 12, 1204]),
    ],
)
def test_the_columns_tell_the_kind_and_values_come_in_our_units(saved, text, kind, row):
    table = read_file(*saved(text))

    assert (table.kind, table.rows.iloc[0].tolist()) == (kind, row)


def test_exported_trees_read_back_with_empty_counts_still_empty(saved):
    text = "block,tree,row,position,status,x,y,lon,lat,date,fruit_count\n'=A,1-1,1,1,unscanned,0,0,,,2025-08-01,\n"
    table = read_file(*saved(text))

    assert (table.kind, table.rows.block[2]) == (kinds.TREE_COUNTS, "=A")
    assert table.rows.fruit_count[2] is pd.NA
    assert table.unused == ("x", "y")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("block,date\n\nA,01/02/2025", "line 3.*01 February 2025.*02 January 2025.*--date-order"),
        ("block,date\nA,13/02/2025\nA,02/13/2025", "line 2.*same order"),
        ("block,date\nA,2025-02-30", 'line 2: date "2025-02-30" is not a date'),
        ("block;year;harvest_kg\nA;2025;1.234", "1.234.*decimal or thousands"),
        ("block,year,harvest_kg\nA,2025,12,5", "line 2: there are more cells"),
        ("block,year,yield (bins)\nA,2025,12", "unit.*unknown"),
        ("block,date,removed_share\nA,2025-06-01,25", "outside 0 to 1.*25%"),
        ("block,tree,date,hand_count\nA,1,2025-06-01,", "hand_count is empty"),
        ("block,tree,hand_count\nA,1,5", "needs a column called date"),
        ("block,tree,date,pears\nA,1,2025-06-01,5", "pears"),
        ("block,system\nA,hedge", "hedge.*tall-spindle"),
        ("block,timezone\nA,Mars", "not a time zone"),
        ("block,cultivar\nA,Gala\na,Fuji", "line 3.*repeats"),
        ("tree,count,count\n1,2,3", "two columns"),
        ("row,position,count\n1,,3", "names no tree"),
        ('block,date,notes\nA,2025-06-01,"open\nB,2025-06-02,', "line 2: a cell never ends"),
        ("\n \n", "empty"),
        ("a," * 3000, "limit"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_place_and_the_cause(saved, text, message):
    with pytest.raises(PomariumError, match=f"file.csv.*{message}"):
        read_file(*saved(text))


def test_the_order_of_dates_comes_from_any_date_column_or_from_the_user(saved):
    settled = read_file(*saved("block,date,leaf_out\nA,01/02/2025,25/04/2025"))
    told = read_file(*saved("block,date\nA,01/02/2025"), day_order="mdy")

    assert (settled.rows.date[2], told.rows.date[2]) == (date(2025, 2, 1), date(2025, 1, 2))


def test_a_workbook_gives_the_sheet_that_holds_the_table(saved):
    rows = [["Counts"], [], [None, "Block", "Tree", "Date", "Hand count"], [None, 12.0, 7, datetime(2025, 8, 1), 95]]
    table = read_file(*saved({"Read me": [["From the clipboard"]], "Counts": rows}, "upload"))

    assert table.rows.loc[4].tolist() == ["12", "7", date(2025, 8, 1), 95]


def test_a_user_maps_the_columns_that_aliases_miss(saved):
    file = saved("Scan 4\nBaum;Latitude;Äpfel;Longitude\n7;46,1;88;11,2\n")
    first = peek(*file)
    table = read_file(*file, mapping={"tree": "Baum", "fruit_count": "Äpfel"})

    assert suggest(first.columns, kinds.TREE_COUNTS) == {"lat": "Latitude", "lon": "Longitude"}
    assert table.rows.loc[3].tolist() == ["7", 46.1, 11.2, 88]


def test_typed_rows_get_the_same_types_and_checks():
    typed = pd.DataFrame({"block": [" A ", None], "date": [date(2025, 6, 1), None], "removed_share": [0.2, None]})

    assert check_rows(typed, kinds.PRUNINGS, "Prunings").to_numpy().tolist() == [["A", date(2025, 6, 1), 0.2]]
    assert check_rows(typed[:0], kinds.PRUNINGS, "Prunings").empty
    with pytest.raises(PomariumError, match="line 1: removed_share"):
        check_rows(typed.assign(removed_share=[2, None]), kinds.PRUNINGS, "Prunings")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.from_regex(r'[0-9é][0-9a-c,;"-]{0,6}', fullmatch=True), st.integers(0, 9999)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_names_and_counts_survive_any_separator(saved, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("tree", "count"), *rows])

    assert list(read_file(*saved(text.getvalue())).rows.itertuples(index=False, name=None)) == rows


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text("ab é1,;\t\r\n", max_size=40))
def test_a_quote_on_the_last_line_changes_no_cell_above_it(saved, text):
    plain, quoted = (read_grids(*saved(f"sep=,\n{text}\n{last}"))[0] for last in ("z", '"z"'))

    pd.testing.assert_frame_equal(plain.cells, quoted.cells)
    assert plain.widths[plain.cells.index].tolist() == quoted.widths[quoted.cells.index].tolist()
