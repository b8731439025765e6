"""Fit the judges to what the shipped networks find in simulated scans that they were not trained on."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.spatial import KDTree
from torch.nn.functional import binary_cross_entropy_with_logits

from engine.arrays import Floats
from engine.haenet.model import Model
from engine.haenet.weights import save_weights
from engine.orchard.fruit import Candidates, find_candidates
from engine.orchard.judge import Architecture, Judge, Source
from engine.orchard.looking import look_at_tiles
from engine.scan.cloud import Scan
from engine.scan.labelled import XYZ
from engine.scan.tiles import split_into_tiles
from engine.simulate.mixture import mixed_visit
from engine.simulate.snapshots import take_snapshot
from engine.simulate.truth import simulate
from engine.snapshot.candidates import second_look
from engine.training.crops import recoloured
from engine.training.metrics import FRUIT_REACH_M

FIRST_SEED, SCANS = 5 * 10**8, 200
STEPS, BATCH = 2500, 512
Case = tuple[Source, Floats, Floats]  # cues; and the log of true over measured diameter, NaN for a false find


def try_scan(model: Model, number: int) -> list[Case]:
    """Every second is a snapshot; the rest are rows, of which some have no colour."""
    seed = FIRST_SEED + number
    if number % 2:
        truth = simulate(mixed_visit(seed)).truth
        scan, fruit = replace(truth.scan, rgb=truth.scan.rgb if number % 5 else None), truth.fruit
    else:
        snapshot = take_snapshot(seed)
        rgb = recoloured(np.random.default_rng(seed), snapshot.returns.rgb, 1.6)
        scan, fruit = Scan(snapshot.returns.xyz_m.astype(np.float32), rgb), snapshot.fruit
    prediction, seeds_m = look_at_tiles(scan, split_into_tiles(scan.xyz_m), model)
    voted = find_candidates(prediction.votes, seeds_m)
    pictured = second_look(scan, prediction)
    found = [voted, pictured[1]] if pictured else [voted]
    return [(each.source, each.cues, _growth(each, fruit[fruit.points > 0])) for each in found]


def _growth(candidates: Candidates, fruit: pd.DataFrame) -> Floats:
    """The candidate with most votes takes a fruit, so that a second find of it is false."""
    growth, taken = np.full(len(candidates.centre_m), np.nan), set[int]()
    diameter_m = fruit.diameter_mm.to_numpy() / 1000
    reach_m = min(FRUIT_REACH_M, np.median(diameter_m)) if len(fruit) else 0
    near = KDTree(fruit[XYZ].to_numpy(float)).query(candidates.centre_m, k=3, distance_upper_bound=reach_m)[1]
    for index in np.argsort(-np.bincount(candidates.of_vote + 1)[1:]):
        if free := [row for row in near[index] if row < len(fruit) and row not in taken]:
            taken.add(free[0])
            growth[index] = np.log(diameter_m[free[0]] / candidates.diameter_m[index])
    return growth


def train_judges(cases: Iterable[Case], folder: Path, command: str) -> None:
    cases = [case for case in cases if len(case[1])]
    folder.mkdir(parents=True, exist_ok=True)
    for source in {case[0] for case in cases}:
        own = [
            (cues, growth, np.full(len(cues), (len(cues) + 100) ** -0.5)) for of, cues, growth in cases if of == source
        ]
        judge = _fit(*(torch.from_numpy(np.concatenate(column)).float() for column in zip(*own, strict=True)))
        save_weights(folder / f"judge-of-{source}.safetensors", judge, command)


def _fit(cues: torch.Tensor, growth: torch.Tensor, often: torch.Tensor) -> Judge:
    """Candidates are drawn as `often` says, so that a row of cherries does not outweigh ten of apples."""
    torch.manual_seed(0)
    judge = Judge(Architecture(cues.shape[1]))
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for rows in torch.multinomial(often, STEPS * BATCH, replacement=True).split(BATCH):
        (logit, grown), real = judge(cues[rows]), ~growth[rows].isnan()
        loss = binary_cross_entropy_with_logits(logit, real.float()) + 3 * (grown - growth[rows])[real].abs().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return judge
