"""A sparse map that is too large for memory."""

import laspy
import pandas as pd
import pytest

from engine.orchard import parcels
from engine.scan import sizes
from engine.scan.labelled import save_labelled
from engine.simulate.maps import Drive, simulate_map
from engine.simulate.plots import Plot
from engine.simulate.row import RowPlan
from engine.training.metrics import match

XY = ["x", "y"]


def test_a_spooled_map_has_the_trees_and_gaps_of_one_held_whole(pomarium, tmp_path, monkeypatch):
    plot = Plot(RowPlan(trees=20, tree_gap_m=1.2, size=0.8), 3.6, gap_share=0.12, sapling_share=0)
    truth = simulate_map(Drive(plot, 950_001, thinning_m=0.2))
    save_labelled(path := tmp_path / "map.laz", truth)
    points, seen, take = len(truth.scan.xyz_m), [], parcels.take_inventory
    monkeypatch.setattr("engine.dfsnet.predict.MIRRORED_POINTS", 0)  # as for any large map
    monkeypatch.setattr(
        parcels, "take_inventory", lambda scan, *x, **y: seen.append(scan.points) or take(scan, *x, **y)
    )

    assert pomarium("segment", path, "--out", tmp_path / "whole").code == 0
    for name, value in {"HELD_POINTS": 1000, "TILE_POINTS": points // 3, "PARCEL_TILES": 2}.items():
        monkeypatch.setattr(sizes, name, value)
    assert pomarium("segment", path, "--out", tmp_path / "spooled").code == 0

    assert (len(seen), max(seen) < points) == (2, True)
    for name in ("gaps", "trees"):
        whole, spooled = (pd.read_csv(tmp_path / way / f"{name}.csv") for way in ("whole", "spooled"))
        pairs = match(whole[XY].to_numpy(), spooled[XY].to_numpy(), 0.2)
        assert len(whole) == len(spooled) == len(pairs[0]) > 0
    whole, spooled = whole.iloc[pairs[0]], spooled.iloc[pairs[1]]
    assert spooled.canopy_volume_m3.sum() == pytest.approx(whole.canopy_volume_m3.sum(), rel=0.03)
    assert spooled.fruit_count.isna().all()
    held, dealt = (laspy.read(tmp_path / way / "labelled.laz")["tree_id"] for way in ("whole", "spooled"))
    renamed = pd.Series(held).replace(dict(zip(whole.tree_id, spooled.tree_id, strict=True)))
    assert (renamed == dealt)[(held > 0) | (dealt > 0)].mean() > 0.9
