"""Charts that set groups of trees beside each other."""

from typing import Any

import pandas as pd
import streamlit as st

from dashboard import data, widgets
from dashboard.colours import MEASURES
from dashboard.crop import pieces
from dashboard.units import unit
from engine.crop.estimate import student_t
from scheduler.crop.block_crop import BlockCrop
from scheduler.farm import Farm

NO_TAG = "(no tag)"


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
