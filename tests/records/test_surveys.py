from datetime import date

import pytest

from engine.names import Stage
from engine.orchard.poses import apply, to_degrees
from scheduler.orchard.visits import revise_survey
from scheduler.orchard.yields import View, latest_view, survey_list


def counts(orchard, view=None):
    return set(orchard.table(view).fruit_count.fillna(-1))


def test_the_two_sides_of_a_row_count_each_fruit_once(orchard):
    orchard.scan(fruit=slice(0, 13))
    orchard.scan(fruit=slice(6, 19), gps=(0.6, -0.9, 1.5))

    assert counts(orchard) == {19}
    assert len(orchard.ask(survey_list)) == 1


def test_files_that_overlap_by_a_few_trees_make_one_row(orchard):
    orchard.scan(where="position <= 11")
    orchard.scan(where="position >= 9", gps=(-0.8, 0.5, -1))

    assert (len(orchard.table()), counts(orchard)) == (20, {20})


def test_a_winter_scan_leaves_the_crop_even_of_a_tree_felled_since(orchard):
    orchard.scan()
    orchard.dormant_scan(gone="position == 3")

    assert latest_view(orchard.ask(survey_list)) == View(2025)
    assert counts(orchard, View(2025)) == {20}
    assert orchard.table().status["R1-T3"] == "missing"


def test_the_last_survey_before_harvest_stands_for_the_season(orchard, give):
    for day, fruit in (("2025-08-01", 20), ("2025-09-01", 15), ("2025-10-01", 6)):
        orchard.scan(day, fruit=slice(fruit))
    assert counts(orchard) == {6}

    give("block,year,harvest\nNorth,2025,2025-09-20\n")

    assert counts(orchard) == {15}


@pytest.mark.parametrize("day", ["2025-10-20", "2026-05-01"])
def test_trees_in_leaf_with_no_fruit_do_not_erase_the_crop(orchard, day):
    orchard.scan()
    orchard.scan(day, fruit=slice(1))

    assert counts(orchard) == counts(orchard, latest_view(orchard.ask(survey_list))) == {20}


def test_a_count_from_before_thinning_is_not_added_to_those_from_after(orchard, give):
    give("block,year,thinned\nNorth,2025,2025-06-20\n")
    orchard.scan("2025-06-10")
    orchard.scan(where="position <= 10", fruit=slice(8))

    assert counts(orchard, View(2025)) == {8, -1}


def test_a_partial_pass_leaves_the_other_trees_unscanned_in_its_season(orchard):
    orchard.scan()
    orchard.scan("2026-08-20", where="position <= 5")

    assert orchard.table(View(2026)).status.value_counts().to_dict() == {"unscanned": 15, "counted": 5}


@pytest.mark.parametrize("poorly", [{"flags": "glimpsed"}, {"cover": 0.5}, {"seen_m2": 2.0}])
@pytest.mark.parametrize("day", ["2025-08-20", "2025-08-27"])
def test_a_tree_half_seen_never_replaces_one_well_covered(orchard, poorly, day):
    orchard.scan()
    orchard.scan(day, fruit=slice(4), **poorly)

    assert counts(orchard) == {20}


def test_a_bloom_scan_has_no_fruit_count(orchard):
    orchard.scan(stage=Stage.BLOOM)

    assert counts(orchard) == {-1}


def test_a_withdrawn_survey_counts_nowhere_and_can_be_restored(orchard, farm):
    orchard.scan(where="position <= 10")
    orchard.scan("2025-09-01", fruit=slice(9), gone="position == 2")
    before = orchard.table()

    revise_survey(farm, 2, withdrawn=True)
    assert (len(orchard.table()), counts(orchard)) == (10, {20})
    revise_survey(farm, 2, withdrawn=False)

    assert orchard.table().equals(before)


def test_a_survey_given_anothers_day_joins_it(orchard, farm):
    orchard.scan(fruit=slice(0, 13))
    orchard.scan("2025-08-21", fruit=slice(6, 20))

    revise_survey(farm, 2, day=date(2025, 8, 20))

    assert (len(orchard.ask(survey_list)), counts(orchard)) == (1, {20})


def test_south_of_the_equator_a_season_runs_over_new_year(orchard, give):
    give("block,lat,lon\nNorth,-39.6,176.8\n")
    orchard.scan("2025-12-10")
    orchard.scan("2026-02-10")

    assert list(orchard.ask(survey_list).season) == [2026, 2026]


def test_a_clipboard_makes_a_survey_with_its_columns_mapped(orchard, give):
    orchard.scan()
    sheet = "Counts by Bo\nReihe;Baum;Äpfel\n1;2;95\n1;3;\n1;4;0\n"
    assert give(sheet).code == 1

    done = give(sheet, "--date", "2025-09-01", *(f"--column={c}" for c in ("row=Reihe", "tree=Baum", "count=Äpfel")))

    assert "Stored the counts of 3 trees" in done.out
    assert list(orchard.table().fruit_count[:5]) == [20, 95, 20, 0, 20]
    assert "Nothing changed" in give(sheet, "--column=row=Reihe", "--column=tree=Baum", "--column=count=Äpfel").out


def test_buds_and_clusters_are_not_fruit(orchard, give):
    give("block,tree,date,buds,clusters\nNorth,A1,2025-04-20,300,120\n")

    assert list(orchard.ask(survey_list)[["stage", "total"]].itertuples(index=False)) == [
        ("dormant", 300),
        ("bloom", 120),
    ]
    assert orchard.table().status.to_dict() == {"A1": "unscanned"}


def test_a_services_own_tree_ids_are_matched_by_their_gps(orchard, give):
    orchard.scan()
    places = apply(to_degrees((7, 50)), orchard.trees.iloc[:, :2] + [0.7, -0.4])

    give(
        "Tree ID,Longitude,Latitude,Fruit\n" + "".join(f"x{n},{x:.8f},{y:.8f},{n}\n" for n, (x, y) in enumerate(places))
    )

    assert list(orchard.table().fruit_count) == list(range(20))


def test_a_tree_listed_twice_is_refused_and_nothing_is_stored(orchard, give):
    refused = give("block,tree,fruit\nNorth,1-2,5\nNorth,R1-T2,6\n")

    assert (refused.code, "line 3" in refused.err) == (1, True)
    assert orchard.table().empty


def test_an_export_reads_back_into_another_farm(orchard, pomarium, tmp_path, monkeypatch):
    orchard.scan()
    orchard.dormant_scan(gone="position == 3")
    pomarium("export", "trees", "--out", tmp_path / "a.csv")

    monkeypatch.setenv("POMARIUM_DATA", str(tmp_path / "other"))
    monkeypatch.delenv("POMARIUM_DATABASE_URL")
    pomarium("import", tmp_path / "a.csv")
    pomarium("export", "trees", "--out", tmp_path / "b.csv")

    first, second = (
        [line.split(",") for line in (tmp_path / name).read_text().splitlines()] for name in ("a.csv", "b.csv")
    )
    assert [line[:5] + line[7:11] for line in first] == [line[:5] + line[7:11] for line in second]
