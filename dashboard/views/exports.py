"""Exports: any result as a file, as `pomarium export` writes it."""

import streamlit as st

from dashboard import data, widgets
from dashboard.crop import pieces
from dashboard.wording import plain
from engine.errors import PomariumError
from engine.names import Export
from scheduler.exporting.registry import PRODUCTS, export
from scheduler.exporting.scope import Scope
from scheduler.farm import Farm

FORMATS = {".pdf": "PDF", ".csv": "CSV", ".xlsx": "Excel", ".geojson": "GeoJSON", ".zip": "Shapefile, zipped"}


def show(farm: Farm) -> None:
    st.title("Exports", anchor=False)
    blocks = data.all_blocks(farm)
    if blocks.empty:
        widgets.first_steps()
        return
    with pieces.line():
        names = {key: key.replace("-", " ").capitalize() for key in PRODUCTS}
        what = widgets.choose("What", "what", names, Export.REPORT, width=180)
        offered = {key: name for key, name in FORMATS.items() if key in PRODUCTS[what].suffixes}
        suffix = widgets.choose("Format", "format", offered, next(iter(offered)), width=180)
        block_ids = widgets.choose_blocks(blocks)
        years = {year: str(year) for year in sorted(set(data.all_surveys(farm).season.tolist()), reverse=True)}
        season = widgets.choose("Season", "season", {0: "Any"} | years, 0, width=120)
    st.write(f"{PRODUCTS[what].about}." + " Tables are metric, as their headings say." * (suffix != ".pdf"))
    chosen = None if len(block_ids) == len(blocks) else tuple(blocks.name[list(block_ids)])
    if st.button("Make the file", type="primary"):
        try:
            with st.spinner("Making it"):
                content = export(what, Scope(farm, chosen, season or None), suffix)
        except PomariumError as error:
            st.error(plain(str(error)))
        else:
            st.download_button(
                f"Download {what}{suffix}", content, what + suffix, on_click="ignore", icon=":material/download:"
            )
