"""From a farm's marks, audits and scores to the records that the loop learns from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from db import audits, learning, photos
from engine.arrays import Bools, Floats
from engine.pruning.audit import COLUMNS
from engine.pruning.choosing import Mark
from engine.pruning.rules import Rules
from engine.scoring.names import Verdict
from engine.trim.found import Found
from engine.trim.scheme.evidence import Record, diligent
from engine.trim.scheme.history import NO_HISTORY
from engine.trim.scheme.lessons import Source
from engine.trim.scheme.network import Weights
from engine.trim.scheme.reading import Reading, kind_of, read_tree
from scheduler.farm import Farm
from scheduler.photos.intake import branches_file
from scheduler.photos.planning import plan_stored
from scheduler.plans.book import Book, Past
from scheduler.plans.episodes import Episode, Pair, Row
from scheduler.plans.files import kept, load_skeleton
from scheduler.plans.marking import history_of, plan_view

LEAST_VALID_DAYS = 20  # By then a score has forgotten the audit's, which only says how well the plan was followed.
POOR = (Verdict.OVER_PRUNED, Verdict.NOT_EFFECTIVE)


@dataclass(frozen=True)
class Lead:
    """A record that is still to be made, since that takes a tenth of a second."""

    kind: str
    day: date
    marked: bool
    make: Callable[[], Record]


def leads(farm: Farm, book: Book, weights: Weights) -> Iterator[Lead]:
    views = {view.skeleton: view for view in book.views.itertuples() if kept(farm, view.skeleton).is_file()}
    for view in views.values():
        if any(mark.sha256 == view.sha256 and mark.mark != Mark.DEAD for mark in book.marks[view.tree_id]):
            yield Lead(kind_of(view.system, view.in_leaf), view.day, True, partial(_marked, farm, book, weights, view))
    pruned = [(key, each, each.shown_by(book.shares)) for key, each in book.each_episode() if each.pruning]
    audited = [(key, each, pair) for key, each, pair in pruned if pair and book.shares[pair.key] >= 0]
    with farm.database.connect() as conn:
        outcomes = learning.outcomes(conn, {each.pruning.id for _, each, _ in audited if each.pruning})
        pictured = photos.find_photos(conn).dropna(subset=["tree_id", "kept"]).drop_duplicates("tree_id")
    for _, photo in pictured[pictured.block_id.isin(book.rules)].iterrows():
        kind = kind_of(book.rules[photo.block_id].system, Found.load(branches_file(farm, photo.sha256)).in_leaf, True)
        yield Lead(kind, photo.day, True, partial(_pictured, farm, weights, photo))
    for tree_id, episode, pair in audited:
        if episode.pruning and kept(farm, pair.before.skeleton).is_file():
            view, outcome = views.get(pair.before.skeleton), outcomes.loc[episode.pruning.id]
            spent = book.inputs(view).spent if view else 0.0
            make = partial(_audited, farm, book, weights, tree_id, episode, pair, spent, outcome)
            yield Lead(kind_of(book.rules[book.homes[tree_id]].system, pair.before.in_leaf), episode.day, False, make)


def _marked(farm: Farm, book: Book, weights: Weights, view: Row) -> Record:
    """A mark is always against the plan that its maker saw. The tree's other limbs were left as planned."""
    inputs = book.inputs(view)
    reading, states = _read(farm, weights, view.skeleton, inputs.rules, inputs.spent, inputs.past)
    now = plan_view(farm, view, inputs, reading.tree)
    own = {key: rows[-1].mark for key, rows in now.marks.items() if rows[-1].sha256 == view.sha256}
    cut, spared = (_among(reading, [key for key in own if own[key] == mark]) for mark in (Mark.CUT, Mark.KEEP))
    planned = _among(reading, now.plan.cuts.limb_id)
    done, unclear = cut | (planned & ~spared), _among(reading, list(now.marks)) & ~(cut | spared)
    known = ~unclear & ~(reading.limbs.borne @ done)
    return Record(view.tree_id, reading, states, done ^ (cut | spared), done, known, frozenset([Source.MARKS]))


def _pictured(farm: Farm, weights: Weights, photo: pd.Series) -> Record:
    """On a photo, a limb can only be marked to stay."""
    now = (planned := plan_stored(farm, photo)).plan
    assert now
    reading = read_tree(now.picture.tree, now.plan.rules, planned.spent)
    done, spared = _among(reading, now.cuts.limb_id), np.isin(now.picture.branch[reading.limbs.rows], photo.kept)
    states, known = reading.states(weights, NO_HISTORY), ~(reading.limbs.borne @ done)
    return Record(int(photo.tree_id), reading, states, done | spared, done, known, frozenset([Source.MARKS]))


def _audited(
    farm: Farm, book: Book, weights: Weights, tree_id: int, episode: Episode, pair: Pair, spent: float, outcome: Any
) -> Record:
    """A crew's own choices count where it took care, or where the pruning proved effective."""
    block_id, pruning = book.homes[tree_id], episode.pruning
    past = book.past(tree_id, pair.before.day)
    reading, states = _read(farm, weights, pair.before.skeleton, book.rules[block_id], spent, past)
    with farm.database.connect() as conn:
        cuts = pd.DataFrame(audits.found_cuts(conn, pair.key), columns=list(COLUMNS))
    done = _among(reading, cuts.limb_id[cuts.status.isin(["made", "unplanned", "cut"])])
    shown = _among(reading, cuts.limb_id[cuts.rule.notna()]) if pair.given_id else reading.ruled
    tipped = (cuts.action == "shorten") & cuts.rule.isna()  # A learned cut takes a whole limb, so these are no guide.
    known = ~_among(reading, cuts.limb_id[(cuts.status == "unseen") | (cuts.rule == Mark.DEAD) | tipped])
    known &= ~(reading.limbs.borne @ done)
    verdict = outcome.verdict if pd.isna(outcome.judgement) else outcome.judgement
    careful = bool(pair.given_id) and diligent(shown & known, done) and verdict not in POOR
    # A block's one score is never given to its trees.
    scored = pruning and pd.notna(pruning.tree_id) and outcome.finished and outcome.valid_days >= LEAST_VALID_DAYS
    counts = {Source.CREWS: careful or verdict == Verdict.EFFECTIVE, Source.SCORES: scored}
    sources, group = (
        frozenset(x for x in counts if counts[x]),
        f"{block_id} {outcome.season} {pruning and pruning.crew}",
    )
    return Record(tree_id, reading, states, shown, done, known, sources, outcome.score, group)


def _read(
    farm: Farm, weights: Weights, skeleton: str, rules: Rules, spent: float, past: Past
) -> tuple[Reading, Floats]:
    tree = replace(load_skeleton(farm, skeleton), around_m=np.zeros((0, 3)))  # Many are held at once.
    reading = read_tree(tree, rules, spent)
    return reading, reading.states(weights, history_of(farm, past))


def _among(reading: Reading, limb_ids: Any) -> Bools:
    return np.isin(reading.tree.limb_ids[reading.limbs.rows], limb_ids)
