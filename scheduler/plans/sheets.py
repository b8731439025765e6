"""The crew's sheet: a page of rules, and drawings of any chosen trees."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from reportlab.graphics.shapes import Circle, Drawing, Line, PolyLine, String
from reportlab.lib import colors
from reportlab.platypus import Flowable, PageBreak

from db import audits, blocks, plans, trees
from engine.errors import PomariumError
from engine.pruning.tree import Tree
from engine.pruning.wording import reason
from scheduler import printing
from scheduler.farm import Farm
from scheduler.orchard.yields import in_walking_order
from scheduler.plans.files import load_skeleton
from scheduler.plans.giving import extent, find_handout
from scheduler.plans.listing import cut_table, planned_trees
from scheduler.plans.rules import in_units, wording
from scheduler.settings import read_settings
from scheduler.words import counted, day_text

MOST_DRAWINGS = 300
HEIGHT_PT, LABEL_PT = 400, 7
ACTIONS = {"remove": "Remove", "stub": "Cut to a stub", "shorten": "Shorten"}
LEGEND = "Black wood goes, and grey wood stays. Sides are as you walk the row towards higher tree numbers."


def reasons(cuts: pd.DataFrame, *, us: bool) -> list[str]:
    write = in_units(us)
    return [
        reason(x.rule, x.figure, x.limit, write) + " Check at the tree." * x.check_at_tree for x in cuts.itertuples()
    ]


def block_sheet(farm: Farm, block_id: int, drawn: Collection[int] = (), scanned: date | None = None) -> bytes:
    """From the plans as they stand."""
    with farm.database.connect() as conn:
        if (planned := planned_trees(conn, block_id, scanned)).empty:
            raise PomariumError("No tree there has a plan yet. Import a scan, and give the block's training system.")
        words = wording(conn, block_id, planned, us=read_settings(farm).us_units)
        chosen = planned[planned.index.isin(drawn)]
        chosen = chosen.assign(cut_rows=chosen.sighting.map(plans.cut_rows(conn, chosen.sighting)))
    about = f"From the plans of {counted(len(planned), 'tree')}, last scanned on {day_text(planned.day.max())}."
    return _sheet(farm, block_id, about, words, chosen)


def given_sheet(farm: Farm, handout_id: int, drawn: Collection[int] = ()) -> bytes:
    """As its crew was given it."""
    with farm.database.connect() as conn:
        handout, given = find_handout(conn, handout_id), audits.given(conn, drawn, handout_id)
        given = given.dropna(subset="capture_id").assign(cut_rows=lambda x: [audits.given_cuts(conn, i) for i in x.id])
        chosen = in_walking_order(given.join(trees.by_id(conn, drawn), on="tree_id"))
    about = f"Given to {handout.crew} on {day_text(handout.day)}, for {extent(handout)}."
    return _sheet(farm, handout.block_id, about, handout.wording, chosen)


def _sheet(farm: Farm, block_id: int, about: str, words: str, chosen: pd.DataFrame) -> bytes:
    if len(chosen) > MOST_DRAWINGS:
        raise PomariumError(f"A sheet holds at most {MOST_DRAWINGS} drawings. Choose fewer trees.")
    with farm.database.connect() as conn:
        title = f"Pruning {blocks.all_blocks(conn).name[block_id]}" + " (demo)" * farm.is_demo
    us, lines = read_settings(farm).us_units, words.splitlines()
    size_pt = 13 if len(lines) <= 18 and len(words) <= 1400 else 9
    parts = [printing.heading(title, 18), printing.text(about, spaceAfter=14)]
    look: dict[str, Any] = {"spaceAfter": 0.6 * size_pt, "leftIndent": 1.3 * size_pt, "firstLineIndent": -1.3 * size_pt}
    parts += [printing.text(f"{number}. {line}", size_pt, **look) for number, line in enumerate(lines, 1)]
    for tree in chosen.itertuples():
        cuts, skeleton = cut_table(tree.cut_rows).sort_values("height_m"), load_skeleton(farm, tree.skeleton)
        skeleton = replace(skeleton, along_row=-skeleton.along_row) if tree.backwards else skeleton
        parts += [PageBreak(), *_tree_page(tree.name, skeleton, cuts, us)]
    return printing.as_pdf(title, parts, us=us)


def _tree_page(name: str, tree: Tree, cuts: pd.DataFrame, us: bool) -> Iterator[Flowable]:
    write = in_units(us)
    yield printing.heading(f"Tree {name}: {counted(len(cuts), 'cut')}", 15)
    yield printing.text(LEGEND)
    yield _drawing(tree, cuts)
    cells = {
        "No.": range(1, len(cuts) + 1),
        "Height": [write(height_m, "m") for height_m in cuts.height_m],
        "Side": cuts.side.tolist(),
        "Thick": [write(diameter_mm, "mm") for diameter_mm in cuts.diameter_mm],
        "Cut": cuts.action.map(ACTIONS).tolist(),
        "Why": reasons(cuts, us=us),
    }
    if len(cuts):
        yield printing.table(pd.DataFrame(cells), [1.1, 1.8, 1.6, 1.7, 2.5, 9])


def cut_off(tree: Tree, limb_id: int, at_m: np.ndarray) -> np.ndarray:
    """(N,) the nodes that go with a cut at a place on a limb."""
    first, stop = tree.first_node[limb_id - tree.first_limb_id :][:2]
    node = first + int(np.linalg.norm(tree.node_m[first:stop] - at_m, axis=1).argmin())
    return tree.beyond(node)


def _drawing(tree: Tree, cuts: pd.DataFrame) -> Drawing:
    """Two views, in which the cuts are numbered from the ground up."""
    ahead = np.append(tree.along_row if np.isfinite(tree.along_row).all() else [1.0, 0], 0)
    views = {"From the alley: ahead →": ahead, "Along the row: ← left, right →": np.cross(ahead, [0, 0, 1])}
    cut_m, gone = cuts[["x", "y", "z"]].to_numpy(), np.zeros(len(tree.node_m), bool)
    for limb_id, at_m in zip(cuts.limb_id, cut_m, strict=True):
        gone |= cut_off(tree, limb_id, at_m)
    drawing, half_pt = Drawing(printing.WIDTH_PT, HEIGHT_PT), printing.WIDTH_PT / 2
    foot_m = np.append(tree.node_m[0, :2], tree.node_m[:, 2].min())
    reach_m = np.abs(tree.node_m - foot_m).max(axis=0)
    scale = min((HEIGHT_PT - 40) / max(reach_m[2], 0.5), (half_pt / 2 - 10) / max(np.hypot(*reach_m[:2]) * 0.85, 0.3))
    for panel, (label, across) in enumerate(views.items()):
        middle_pt, onto = (panel + 0.5) * half_pt, scale * np.column_stack([across, [0, 0, 1]])
        node_pt, cut_pt = ((xyz_m - foot_m) @ onto + [middle_pt, 26] for xyz_m in (tree.node_m, cut_m))
        for going, colour in ((False, colors.Color(0.68, 0.68, 0.68)), (True, colors.black)):
            for limb, diameter_mm in enumerate(tree.diameter_mm):
                nodes = np.arange(*tree.first_node[limb : limb + 2])
                part = nodes[gone[nodes]] if going else nodes[: (~gone[nodes]).sum() + 1]
                if len(part) > 1:
                    width_pt = max(scale * diameter_mm / 1000, 0.5 + 0.5 * going)
                    drawing.add(PolyLine(node_pt[part].ravel().tolist(), strokeColor=colour, strokeWidth=width_pt))
        _number(drawing, cut_pt, middle_pt + half_pt / 2 - 12)
        drawing.add(String(middle_pt, 8, label, fontName=printing.FONT, fontSize=9, textAnchor="middle"))
    return drawing


def _number(drawing: Drawing, cut_pt: np.ndarray, margin_pt: float) -> None:
    label_pt, step_pt = -np.inf, min(2.3 * LABEL_PT, 0.5 * HEIGHT_PT / max(len(cut_pt), 1))
    for number, (x, y) in enumerate(cut_pt.tolist(), 1):
        label_pt = min(max(y, label_pt + step_pt), HEIGHT_PT - LABEL_PT - step_pt * (len(cut_pt) - number))
        drawing.add(Line(x, y, margin_pt, label_pt, strokeWidth=0.3, strokeDashArray=[1, 2]))
        drawing.add(Circle(x, y, 2.5, fillColor=colors.white, strokeWidth=1))
        drawing.add(Circle(margin_pt, label_pt, LABEL_PT, fillColor=colors.white, strokeWidth=0.6))
        drawing.add(
            String(margin_pt, label_pt - 3, str(number), fontName=printing.BOLD, fontSize=8, textAnchor="middle")
        )
