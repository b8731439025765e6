"""A small causal Transformer over days, written once for NumPy, which runs it, and torch, which trains it."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from engine.arrays import Bools, Floats
from engine.scoring import gaps
from engine.scoring.evaluator.features import FIGURES, SENSED
from engine.scoring.grid import ZERO
from engine.scoring.inputs import LAST_DAY

WIDTH = 32
HEADS = 4
LAYERS = 2
DAYS = ZERO + 1 + LAST_DAY
OUTPUTS = 3  # the log-odds of "effective"; and, to guide training, the benefit and the log-odds of "over-pruned"
SHAPES = {
    "centre": (FIGURES,),
    "scale": (FIGURES,),
    "temperature": (1,),
    "day": (DAYS, WIDTH),
    **{
        f"{name}.{part}": shape
        for name, rows, columns in [
            ("embed.in", 2 * FIGURES, 2 * WIDTH),
            ("embed.out", 2 * WIDTH, WIDTH),
            *[(f"{n}.{x}", WIDTH, WIDTH) for n in range(LAYERS) for x in ("query", "key", "value", "mix")],
            *[(f"{n}.in", WIDTH, 2 * WIDTH) for n in range(LAYERS)],
            *[(f"{n}.out", 2 * WIDTH, WIDTH) for n in range(LAYERS)],
            ("head", WIDTH, OUTPUTS),
        ]
        for part, shape in (("weight", (rows, columns)), ("bias", (columns,)))
    },
}

Weights = Mapping[str, Floats]


def sensed(figures: Floats) -> Bools:
    """The days on which any sensor gave a figure."""
    return gaps.count(figures[..., :SENSED]) > 0


def encode(weights: Weights, figures: Floats) -> tuple[Floats, Floats]:
    """Tokens, which flag each gap, and the attention bias that hides later days and days with no readings."""
    scaled = (figures - weights["centre"]) / weights["scale"]
    present = ~np.isnan(scaled)
    tokens = np.concatenate([np.where(present, scaled.clip(-5, 5), 0), present], -1, dtype=np.float32)
    days = figures.shape[1]
    seen = (np.tri(days, dtype=bool) & sensed(figures)[:, None]) | np.eye(days, dtype=bool)
    return tokens, np.where(seen, np.float32(0), np.float32(-60))[:, None]


def forward(xp: ModuleType, weights: Mapping[str, Any], tokens: Any, bias: Any) -> Any:
    """(prunings, days, OUTPUTS), with `xp` being numpy or torch."""

    def linear(name: str, x: Any) -> Any:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def feed_forward(name: str, x: Any) -> Any:
        return linear(f"{name}.out", linear(f"{name}.in", x).clip(min=0))

    def norm(x: Any) -> Any:
        return x * ((x * x).mean(-1, keepdims=True) + 1e-5) ** -0.5

    prunings, days, _ = tokens.shape
    x = feed_forward("embed", tokens) + weights["day"][:days]
    for layer in range(LAYERS):
        normed = norm(x)
        query, key, value = (
            linear(f"{layer}.{name}", normed).reshape(prunings, days, HEADS, -1).swapaxes(1, 2)
            for name in ("query", "key", "value")
        )
        # Bounded scores need no running maximum. (prunings, heads, days, days)
        attention = xp.exp((query * (WIDTH / HEADS) ** -0.5 @ key.swapaxes(2, 3)).clip(-20, 20) + bias)
        mixed = attention @ value / attention.sum(-1, keepdims=True)
        x = x + linear(f"{layer}.mix", mixed.swapaxes(1, 2).reshape(prunings, days, WIDTH))
        x = x + feed_forward(str(layer), norm(x))
    return linear("head", norm(x))
