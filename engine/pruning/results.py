"""Plan a segmented scan, and write the files of `pomarium prune`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from engine.orchard.results import summarise
from engine.orchard.segment import Segmentation
from engine.pruning.mask import pruning_mask
from engine.pruning.neighbours import plan_trees
from engine.pruning.plan import CUT_COLUMNS, Plan
from engine.pruning.rules import Rules
from engine.pruning.survey import Survey, survey_scan
from engine.pruning.tree import LIMB_COLUMNS
from engine.pruning.wording import block_rules_text
from engine.scan.labelled import in_file_frame
from engine.scan.write import write_labelled


@dataclass(frozen=True, eq=False)
class Pruning:
    found: Segmentation
    rules: Rules
    survey: Survey
    plans: list[Plan]  # one for each tree whose trunk could be traced

    @property
    def cuts(self) -> pd.DataFrame:
        return _joined([plan.cuts for plan in self.plans], list(CUT_COLUMNS))

    @property
    def limbs(self) -> pd.DataFrame:
        return _joined([plan.tree.limbs()[LIMB_COLUMNS] for plan in self.plans], LIMB_COLUMNS)

    @property
    def trees(self) -> pd.DataFrame:
        """The survey's trees with their plans' figures, which are empty for a tree with no plan."""
        if not self.plans:
            return self.survey.table
        figures = pd.DataFrame([plan.summary() for plan in self.plans]).astype({"cuts": "Int64", "deferred": "Int64"})
        trees = self.survey.table.merge(figures, how="left", on="tree_id")
        # Bare wood is measured better along the skeleton than at one height.
        bare = [plan.tree for plan in self.plans if not plan.tree.in_leaf and np.isfinite(plan.tree.soil_m)]
        traced_mm = trees.tree_id.map({tree.tree_id: round(tree.diameter_mm[0], 1) for tree in bare}).astype(float)
        return trees.assign(trunk_diameter_mm=traced_mm.fillna(trees.trunk_diameter_mm))

    @property
    def notes(self) -> list[str]:
        """What the user should know about this result, in plain words."""
        trees, unplanned = [plan.tree for plan in self.plans], len(self.survey.table) - len(self.plans)
        leafy, warned = sum(tree.in_leaf for tree in trees), sum(bool(plan.warnings) for plan in self.plans)
        notes = {
            f"Trees with no plan, since too little of the trunk is in view: {unplanned:,}.": unplanned,
            f"Trees in leaf, which get summer pruning only: {leafy:,}. Scan them bare for a full plan.": leafy,
            "With no ground in view, heights are from the foot of the trunk, and no limb is cut for being low.": any(
                np.isnan(tree.soil_m) for tree in trees
            ),
            f"Plans with a warning: {warned:,}. Each is in trees.csv.": warned,
        }
        specimen = self.survey.table is not self.found.trees
        return ([] if specimen and trees else self.found.notes) + [note for note, applies in notes.items() if applies]


def plan_scan(found: Segmentation, rules: Rules, report: Callable[[float], None] = lambda share: None) -> Pruning:
    points = found.scan.xyz_m, found.labels, found.trees, found.fruit
    survey = survey_scan(*points, rules.system, lambda share: report(0.6 * share))
    return Pruning(found, rules, survey, plan_trees(survey.trees, rules, lambda share: report(0.6 + 0.4 * share)))


def write_pruning(folder: Path, pruning: Pruning, *, cloud: bool) -> None:
    scan, trees, cuts = pruning.found.scan, pruning.trees, pruning.cuts
    folder.mkdir(parents=True, exist_ok=True)
    if cloud:
        write_labelled(folder / "labelled.laz", scan, *pruning_mask(scan.xyz_m, pruning.survey, pruning.plans))
    for name, table in {"trees": trees, "fruit": pruning.survey.fruit, "limbs": pruning.limbs, "cuts": cuts}.items():
        in_file_frame(table, scan.frame).to_csv(folder / f"{name}.csv", index=False)
    summary = summarise(pruning.found) | {
        "trees": len(trees),
        "notes": pruning.notes,
        "system": pruning.rules.system,
        "planned_trees": len(pruning.plans),
        "cuts": len(cuts),
        "rules": dict(pruning.rules.values),
        "crew_rules": block_rules_text(cuts, len(pruning.plans), pruning.rules) if pruning.plans else [],
    }
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")


def _joined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)
