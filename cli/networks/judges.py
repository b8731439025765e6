"""The judges, which give each candidate fruit its confidence and size."""

from pathlib import Path

from cli.console import progress_bar
from cli.networks.asked import Asked

TAKES = {"trees", "device"}


def train(asked: Asked, out: Path) -> Path:
    from engine.haenet.weights import load_model
    from engine.training.judges import SCANS, train_judges, try_scan

    model, cases, scans = load_model(device=asked.device), [], asked.options.get("trees", SCANS)
    with progress_bar("Counting simulated scans") as report:
        for number in range(scans):
            cases += try_scan(model, number)
            report((number + 1) / scans)
    train_judges(cases, out, asked.command)
    return out
