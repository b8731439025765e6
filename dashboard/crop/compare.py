"""Charts that set groups of trees beside each other."""

from typing import Any

import pandas as pd
import streamlit as st

from dashboard import crop_data, data, widgets
from dashboard.colours import MEASURES
from dashboard.crop import pieces
from dashboard.units import unit
from engine.crop.estimate import student_t
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.summary import UNCALIBRATED
from scheduler.farm import Farm
from scheduler.scores.listing import latest_scores
from scheduler.words import counted

NO_TAG = "(no tag)"
LEAST_POINTS = 5  # for a correlation


def compare(farm: Farm, found: BlockCrop) -> None:
    trees = found.trees[found.trees["count"].notna()]
    offered = {name: name for name, each in MEASURES.items() if each.column in trees and trees[each.column].count()}
    if not offered:
        st.write("This survey has no counted trees left.")
        return
    tagged = trees.join(data.all_tags(farm).set_index("tree_id"))
    with pieces.line():
        measure = MEASURES[
            widgets.choose("Show", "measure", offered, "Estimate" if found.calibration else "Count", width=200)
        ]
        by = widgets.choose("By", "by", {"tag": "Tag", "row": "Row"}, "tag" if tagged.tag.count() else "row", width=200)
    if by == "tag" and not tagged.tag.count():
        address = {"block": str(found.block.name), "tab": "Trees"}
        st.page_link(widgets.page("blocks"), label="Tag trees, as by treatment or rootstock", query_params=address)
    table, shown = tagged.fillna({"tag": NO_TAG}) if by == "tag" else trees, unit(measure.unit)
    title = shown.title(measure.legend.format(things="fruit", Things="Fruit"))
    _means(shown.of(table[measure.column].astype(float)).set_axis(table[by].rename("name")).dropna(), by, title)
    _against_pruning(farm, found)


def _against_pruning(farm: Farm, found: BlockCrop) -> None:
    listed, season = data.all_prunings(farm, data.score_pulse(farm)), int(found.round.season)
    with pieces.line():
        st.subheader(f"The crop of {season} against pruning", anchor=False)
        labels = {season - 1: f"The season before ({season - 1})", season: f"The same season ({season})"}
        pruned = widgets.choose("Pruned in", "pruned", labels, season - 1, width=240)
    of_trees, of_blocks = latest_scores(listed, data.all_blocks(farm).index, pruned)
    trees = of_trees.join(found.trees[["name", "fruit"]], how="inner")
    _scatter(trees, "Fruit on the tree" if found.calibration else f"Fruit, {UNCALIBRATED}", "tree")
    crops = crop_data.season_crops(farm, season) if of_blocks.score.count() > 1 else []
    blocks = [each for each in crops if each.calibration and each.counted]
    means = {each.block.name: (each.block["name"], each.scanned.value / each.counted) for each in blocks}
    blocks_scored = of_blocks.join(pd.DataFrame.from_dict(means, "index", columns=["name", "fruit"]), how="inner")
    if blocks_scored.score.count() > 1:
        _scatter(blocks_scored, "Fruit a tree, in whole blocks", "block")
    elif not trees.score.count():
        words = f"None of this block's trees has a scored pruning of its own in {pruned}"
        st.page_link(widgets.page("scores"), label=words, icon=":material/content_cut:")


def _scatter(scored: pd.DataFrame, title: str, thing: str) -> None:
    if (points := scored[["name", "score", "fruit", "verdict"]].dropna()).empty:
        return
    encoding = {
        "x": {"field": "score", "type": "quantitative", "title": "Pruning score", "scale": {"domain": [0, 1]}},
        "y": {"field": "fruit", "type": "quantitative", "title": title},
        "color": {"field": "verdict", "title": None, "legend": {"orient": "bottom"}},
        "shape": {"field": "verdict", "title": None},
        "tooltip": [{"field": "name"}, {"field": "score", "format": ".2f"}, {"field": "fruit", "format": ".0f"}],
    }
    st.vega_lite_chart(
        points, {"mark": {"type": "point", "filled": True, "size": 90}, "encoding": encoding}, height=320
    )
    varied = len(points) >= LEAST_POINTS and points[["score", "fruit"]].nunique().min() > 1
    link = f" The correlation is {points.score.corr(points.fruit):+.2f}, which is not proof of cause." if varied else ""
    st.caption(f"{counted(len(points), thing)}.{link}")


def _means(values: "pd.Series[float]", by: str, title: str) -> None:
    groups = values.groupby("name", sort=by == "tag").agg(trees="count", mean="mean", error="sem").reset_index()
    margin = groups.error * groups.trees.map(student_t)
    groups = groups.assign(low=groups["mean"] - margin, high=groups["mean"] + margin)
    y = {"type": "quantitative", "title": title}
    layers = [
        {"mark": {"type": "bar", "color": widgets.GREEN, "opacity": 0.75}, "encoding": {"y": y | {"field": "mean"}}},
        {"mark": "rule", "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}}},
    ]
    x = {
        "field": "name",
        "type": "nominal",
        "sort": None,
        "title": by.capitalize(),
        "axis": {"labelAngle": 0, "labelOverlap": True},
    }
    st.vega_lite_chart(groups, {"layer": layers, "encoding": {"x": x}}, height=300)
    st.caption("The mean of each group's trees, with its 95% interval. Trees that stand together share soil and light.")
    columns: dict[str, Any] = {"name": by.capitalize(), "trees": "Trees"}
    names = {"mean": title, "low": "From", "high": "To"}
    columns |= {key: st.column_config.NumberColumn(name, format="%.1f") for key, name in names.items()}
    st.dataframe(groups[list(columns)], column_config=columns, hide_index=True, placeholder="–")
