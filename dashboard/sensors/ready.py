"""Before anyone prunes: what the sensors in place can score, and what to add."""

from datetime import date
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import CheckboxColumn

from dashboard import data, widgets
from dashboard.wording import plain
from scheduler.farm import Farm
from scheduler.sensors.ready import readiness_table

CRITERIA = ("light", "angle", "microclimate")
COLUMNS: dict[str, Any] = {
    "block": "Block",
    "tree": "Tree",
    "sensors": "Sensors",
    **{name: CheckboxColumn(name.capitalize()) for name in CRITERIA},
    "gives": "A pruning gets",
}


def show(farm: Farm, channels: pd.DataFrame, placed: pd.DataFrame) -> None:
    if (blocks := data.all_blocks(farm)).empty:
        st.info("There are no blocks yet. Placing a sensor makes one.")
        return
    table = readiness_table(blocks.index, channels, placed, date.today())
    table = table.assign(block=table.block_id.map(blocks.name), tree=table.tree.fillna("Whole block"))
    table[list(CRITERIA)] = [[getattr(ready, name) for name in CRITERIA] for ready in table.ready]
    table["gives"] = [
        "A verdict and a daily score" if ready.can_score else "A verdict" if ready.can_judge else "No verdict"
        for ready in table.ready
    ]
    labels = (table.block + ", " + table.tree).to_dict()
    chosen = table.loc[widgets.choose("Advice for", "place", labels, table.sensors.idxmax(), width=320)]
    with st.container(border=True):
        st.markdown(f"**{plain(labels[chosen.name])}:** {chosen.ready.summary}")
        st.markdown("\n".join(f"- {advice}" for advice in chosen.ready.to_add))
        if blocks.loc[chosen.block_id, ["lon", "system"]].hasnans:
            st.warning("Scoring also needs this block's place and training system. Give them on the Blocks page.")
    st.dataframe(table[list(COLUMNS)], column_config=COLUMNS, hide_index=True)
    st.caption(
        "A sensor counts once it has sent readings; **Coverage** shows whether it still does. Reference and control "
        "sensors serve their whole block. A pruning of the whole block gets one score, from all of them."
    )
