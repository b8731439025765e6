"""The evaluator's weight files: safetensors, with the command that made them in the header."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from engine.errors import PomariumError
from engine.scoring.evaluator.network import SHAPES, Weights

SHIPPED = Path(__file__).parents[2] / "weights" / "evaluator.safetensors"


def save_evaluator(path: Path, weights: Weights, command: str) -> None:
    """Replace the file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    save_file(dict(weights), unfinished, {"network": "evaluator", "command": command})
    unfinished.replace(path)


def load_evaluator(path: Path | None = None) -> Weights:
    wrong = PomariumError(
        f"{path or SHIPPED}: these are not the evaluator's weights. Use `pomarium train --network evaluator`."
    )
    try:
        weights = load_file(path or SHIPPED)
    except (OSError, SafetensorError, TypeError) as error:
        raise wrong from error
    if {name: x.shape for name, x in weights.items()} != SHAPES:
        raise wrong
    return weights
