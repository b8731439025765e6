"""pomarium train and pomarium evaluate"""

import json
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from cli.console import out as console
from cli.console import progress_bar, training_log
from cli.dfsnet import evaluate_on_maps, train_on_maps
from cli.evaluator import compare_on_seasons, train_on_judged, train_on_seasons
from cli.options import DeviceOption, ModelOption, ScaleOption, UnitsOption, UpOption, scaled
from cli.scheme import compare_with_rules, train_on_plans
from engine.names import Preset, Sampling

MOST_WORKERS = 24
SCRATCH_STEPS, SCRATCH_RATE = 6000, 0.012
TUNING_STEPS, TUNING_RATE = 400, 0.0005  # gentle, so that a few scans do not undo what the weights know


class Network(StrEnum):
    HAENET = "haenet"
    DFSNET = "dfsnet"
    EVALUATOR = "evaluator"
    SCHEME = "scheme"


NetworkOption = Annotated[
    Network, Option(help="haenet segments scans; dfsnet, sparse maps; evaluator judges prunings; scheme chooses cuts.")
]
TreesOption = Annotated[int | None, Option(min=1, max=20_000, help="Simulated trees for the scheme.")]
SeasonsOption = Annotated[
    int | None, Option(min=100, max=200_000, help="Simulated seasons that the evaluator learns from. Default: 32,000.")
]


def train(
    scans: Annotated[list[Path] | None, Argument(help="Labelled scans, folders or HOPS. Default: simulated.")] = None,
    out: Annotated[Path | None, Option(help="The run's folder. Give it again to resume.", file_okay=False)] = None,
    network: NetworkOption = Network.HAENET,
    judged: Annotated[
        bool,
        Option(
            "--judged", help="Refit the evaluator to the prunings that you have judged, and keep it with your records."
        ),
    ] = False,
    seasons: SeasonsOption = None,
    trees: TreesOption = None,
    preset: Preset = Preset.FAST,
    steps: Annotated[
        int | None, Option(min=1, help="Default: 400; from scratch, 6,000; DFSNet, 4,000; evaluator, 8,000.")
    ] = None,
    voxels: Annotated[
        int | None, Option(min=1000, help="In a batch. Default: 30,000; on a GPU, 400,000; for DFSNet, 7,680.")
    ] = None,
    batches: Annotated[int | None, Option(min=1, help="In a step, side by side. Default: 2; for DFSNet, 1.")] = None,
    learning_rate: Annotated[
        float | None, Option(min=0, help="Default: 0.0005; from scratch, 0.012; DFSNet, 0.0009.")
    ] = None,
    muon: Annotated[bool, Option("--muon/--adamw", help="The optimiser for the convolutions.")] = True,
    hfe: bool = True,
    cdag: bool = True,
    hcl: bool = True,
    layers: Annotated[int, Option(min=1, max=8, help="DFSNet's Fus-Seg layers.")] = 3,
    sampling: Annotated[Sampling, Option(help="How DFSNet picks its centroids.")] = Sampling.FARTHEST,
    seed: Annotated[int, Option(min=0)] = 0,
    workers: Annotated[
        int | None, Option(min=0, help="Processes that make batches. Default: on a GPU, one a core.")
    ] = None,
    start_from: Annotated[Path | None, Option(help="Weights to fine-tune. Default: the shipped ones.")] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Start from nothing, as with no scans or with another architecture.")
    ] = False,
    device: DeviceOption = None,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
) -> None:
    """Train HAE-Net or DFSNet on labelled scans, or the pruning evaluator on simulated seasons or judged prunings."""
    command = shlex.join(["pomarium", *sys.argv[1:]])
    if judged:
        if network != Network.EVALUATOR or out or scans or start_from or seasons or steps:
            raise BadParameter("--judged goes with --network evaluator alone.")
        train_on_judged(command)
        return
    if out is None:
        raise BadParameter("Give a folder for the run, with --out.")
    if from_scratch and start_from:
        raise BadParameter("Give --from-scratch or --start-from, not both.")
    if network == Network.SCHEME:
        if scans or start_from:
            raise BadParameter("The scheme learns from simulated trees. For your own records, use `pomarium learn`.")
        console.print(f"Weights are in {train_on_plans(out, trees, steps, seed, command)}")
        return
    if network == Network.EVALUATOR:
        if scans or start_from:
            raise BadParameter("The evaluator learns from simulated seasons. Leave out scans and --start-from.")
        console.print(f"Weights are in {train_on_seasons(out, seasons, steps, seed, command)}")
        return

    if network == Network.DFSNET:
        given = {"steps": steps, "points": voxels, "batches": batches, "learning_rate": learning_rate}
        if scans and not from_scratch and (preset, layers, sampling) == (Preset.FAST, 3, Sampling.FARTHEST):
            start_from = start_from or Path(network)
        chosen_settings = given | {"preset": preset, "layers": layers, "sampling": sampling, "seed": seed}
        train_on_maps(scans or [], chosen_settings, out, device, workers, start_from, command, scaled(units, scale), up)
        return

    import torch

    from engine.haenet.model import choose_device
    from engine.haenet.weights import SHIPPED
    from engine.scan.labelled import find_labelled, load_labelled
    from engine.training import train as training
    from engine.training.crops import prepare_scene

    chosen, paths, scenes = choose_device(device), find_labelled(scans or []), []
    on_gpu = chosen.type == "cuda"
    if scans and not from_scratch and preset == Preset.FAST and hfe and cdag:
        start_from = start_from or SHIPPED
    usual_steps, usual_rate = (TUNING_STEPS, TUNING_RATE) if start_from else (SCRATCH_STEPS, SCRATCH_RATE)
    steps, learning_rate = steps or usual_steps, usual_rate if learning_rate is None else learning_rate
    voxels = voxels or (400_000 if on_gpu else 30_000)
    workers = on_gpu * min(torch.get_num_threads() - 1, MOST_WORKERS) if workers is None else workers
    recipe = training.Recipe(preset, steps, voxels, batches or 2, learning_rate, muon, hfe, cdag, hcl, seed)
    with progress_bar("Reading") as report:
        for path in paths:
            scenes.append(prepare_scene(load_labelled(path, scaled(units, scale), up)))
            report(len(scenes) / len(paths))
    with training_log(steps) as log:
        weights = training.train(
            scenes, recipe, out, chosen, workers=workers, start_from=start_from, command=command, report=log
        )
    console.print(f"Weights are in {weights}")


def evaluate(
    scans: Annotated[list[Path] | None, Argument(help="Labelled scans, or folders of them.")] = None,
    network: NetworkOption = Network.HAENET,
    seasons: SeasonsOption = None,
    unseen: Annotated[int | None, Option(min=20, max=100_000, help="Seasons to test it on. Default: 6,000.")] = None,
    trees: TreesOption = None,
    model: ModelOption = None,
    device: DeviceOption = None,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
) -> None:
    """Score weights on labelled scans: mIoU, PQ, PQ_T, mPQ, fruit F1 and count error, as JSON.

    With --network dfsnet: accuracy, mIoU, tree F1 and the errors of height and canopy.
    With --network evaluator: compare it with the rules, an SVM, an MLP and a random forest on simulated seasons.
    With --network scheme: compare its cuts with the rules' on simulated trees.
    """
    if network == Network.SCHEME:
        if scans:
            raise BadParameter("The scheme is tested on simulated trees. Leave out scans.")
        compare_with_rules(model, trees)
        return
    if bool(scans) == (network == Network.EVALUATOR):
        raise BadParameter("Give either labelled scans or --network evaluator.")
    if not scans:
        compare_on_seasons(model, seasons, unseen)
        return

    from engine.haenet.weights import load_model
    from engine.orchard.networks import network_of, weights_named
    from engine.orchard.segment import segment_scan
    from engine.scan.labelled import find_labelled, load_labelled
    from engine.training.metrics import Tally

    model = model and weights_named(model)
    if network == Network.DFSNET or (model and network_of(model) == "dfsnet"):
        evaluate_on_maps(scans, model, device, scaled(units, scale), up)
        return
    loaded, paths, tally = load_model(model, device), find_labelled(scans, "val"), Tally()
    with progress_bar("Evaluating") as report:
        for done, path in enumerate(paths, 1):
            truth = load_labelled(path, scaled(units, scale), up)
            tally.add(truth, segment_scan(truth.scan, loaded))
            report(done / len(paths))
    console.print(json.dumps({"model": loaded.version, **tally.summary()}, indent=2))
