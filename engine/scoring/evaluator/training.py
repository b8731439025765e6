"""Teach the evaluator the hidden effect of simulated prunings."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from engine.arrays import Bools, Floats
from engine.scoring import gaps
from engine.scoring.evaluator.examples import Examples, Report
from engine.scoring.evaluator.features import COLUMNS, FIGURES
from engine.scoring.evaluator.network import SHAPES, Weights, encode, forward, sensed
from engine.scoring.evaluator.outlook import log_odds
from engine.scoring.grid import ZERO

STEPS = 8000
LEARNING_RATE = 0.004
BATCH_DAYS = 1500
CALIBRATION_SHARE = 0.05
HIDE_KIND = 0.04
HIDE_DAY = 0.08
FIXED = "centre", "scale", "temperature"


def train_evaluator(
    short: Examples, whole: Examples, steps: int = STEPS, seed: int = 0, report: Report = lambda _: None
) -> Weights:
    held = max(round(CALIBRATION_SHARE * len(short.effective)), 1)
    calibration, short = short.take(slice(held)), short.take(slice(held, None))
    weights = fit(_untrained(short.figures, seed), [short, short, whole], steps, LEARNING_RATE, seed, report)
    return calibrated(weights, log_odds(weights, calibration.figures), calibration.effective)


def fit(start: Weights, pools: Sequence[Examples], steps: int, rate: float, seed: int, report: Report) -> Weights:
    """Each step takes a batch from the next pool, and learns the label on every day at once."""
    rng = np.random.default_rng(seed)
    learnt = {name: torch.tensor(x, requires_grad=True) for name, x in start.items() if name not in FIXED}
    optimiser = torch.optim.AdamW(learnt.values(), rate, betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    for step in range(steps):
        pool = pools[step % len(pools)]
        batch = pool.take(rng.integers(len(pool.effective), size=BATCH_DAYS // pool.figures.shape[1]))
        _hide_some(rng, batch.figures)
        outputs = forward(torch, learnt, *map(torch.from_numpy, encode(start, batch.figures)))
        optimiser.param_groups[0]["lr"] = rate * min(20 * (step + 1) / steps, 1) * (1 - step / steps)
        optimiser.zero_grad()
        _loss(outputs[:, ZERO:], batch).backward()
        torch.nn.utils.clip_grad_norm_(learnt.values(), 1)
        optimiser.step()
        report((step + 1) / steps)
    return {**start, **{name: x.detach().numpy() for name, x in learnt.items()}}


def calibrated(weights: Weights, odds: Floats, effective: Bools) -> Weights:
    """Scale the log-odds so that they fit examples that were not trained on (Guo et al. 2017)."""
    against = np.where(effective[:, None], -odds, odds)[~np.isnan(odds)]
    best = minimize_scalar(lambda t: np.logaddexp(0, against / t).sum(), bounds=(0.8, 10))
    return {**weights, "temperature": np.array([best.x], np.float32)}


def _untrained(figures: Floats, seed: int) -> Weights:
    rng, columns = np.random.default_rng(seed), figures[:2000].reshape(-1, FIGURES).T
    weights = {
        name: rng.normal(0, 0.3 if name == "day" else (2 * shape[0]) ** -0.5 * (len(shape) == 2), shape)
        for name, shape in SHAPES.items()
    }
    weights["day"][ZERO:] = weights["day"][ZERO] + 0.02 * weights["day"][ZERO:].cumsum(0)  # Near days start alike.
    weights["centre"], weights["temperature"] = np.nan_to_num(gaps.mean(columns)), np.ones(1)
    weights["scale"] = np.fmax(gaps.deviation(columns), 1e-3)
    return {name: x.astype(np.float32) for name, x in weights.items()}


def _hide_some(rng: np.random.Generator, figures: Floats) -> None:
    for columns in COLUMNS.values():
        hidden = (rng.random((len(figures), 1)) < HIDE_KIND) | (rng.random(figures.shape[:2]) < HIDE_DAY)
        figures[hidden, columns] = np.nan


def _loss(outputs: torch.Tensor, batch: Examples) -> torch.Tensor:
    def each_day(values: Floats | Bools) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32)[:, None].expand(outputs.shape[:2])

    loss = binary_cross_entropy_with_logits(outputs[..., 0], each_day(batch.effective), reduction="none")
    if batch.hints is not None:
        benefit, over_pruned = map(each_day, batch.hints.T)
        loss = loss + smooth_l1_loss(outputs[..., 1], 15 * (benefit - 0.15), reduction="none")
        loss = loss + 0.5 * binary_cross_entropy_with_logits(outputs[..., 2], over_pruned, reduction="none")
    counted = torch.from_numpy(np.logical_or.accumulate(sensed(batch.figures[:, ZERO:]), 1))
    return (loss * counted).sum() / counted.sum().clamp(min=1)
