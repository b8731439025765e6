"""pomarium train and pomarium evaluate"""

import json
from enum import StrEnum
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from cli.console import out as console
from cli.networks import dfsnet, evaluator, haenet, judges, scheme, segmenter, snapshot
from cli.networks.asked import Asked
from cli.options import DeviceOption, ModelOption, ScaleOption, UnitsOption, UpOption
from engine.names import Preset, Sampling


class Network(StrEnum):
    HAENET = "haenet"
    SNAPSHOT = "snapshot"
    JUDGES = "judges"
    DFSNET = "dfsnet"
    SEGMENTER = "segmenter"
    SCHEME = "scheme"
    EVALUATOR = "evaluator"


MODULES: dict[Network, ModuleType] = dict(
    zip(Network, (haenet, snapshot, judges, dfsnet, segmenter, scheme, evaluator), strict=True)
)
ScansArgument = Annotated[list[Path] | None, Argument(help="Labelled scans or photos, folders of them, or HOPS.")]
NetworkOption = Annotated[
    Network,
    Option(
        help="haenet, snapshot and judges count fruit; dfsnet reads sparse maps; segmenter traces photos; "
        "scheme chooses cuts; evaluator judges prunings."
    ),
]
TreesOption = Annotated[int | None, Option(min=1, max=20_000, help="How many trees, frames or scans to simulate.")]
SeasonsOption = Annotated[
    int | None, Option(min=100, max=200_000, help="Simulated seasons that the evaluator learns from. Default: 32,000.")
]
PartOption = Annotated[bool, Option(help="For ablations.")]


def train(
    context: Context,
    scans: ScansArgument = None,
    out: Annotated[Path | None, Option(help="The run's folder. Give it again to resume.", file_okay=False)] = None,
    network: NetworkOption = Network.HAENET,
    judged: Annotated[bool, Option("--judged", help="Refit the evaluator to the prunings that you judged.")] = False,
    start_from: Annotated[Path | None, Option(help="Weights to fine-tune. With scans, the shipped ones.")] = None,
    from_scratch: Annotated[bool, Option("--from-scratch", help="Start from nothing, even with scans.")] = False,
    steps: Annotated[int | None, Option(min=1, help="Default: a few hundred to fine-tune, else thousands.")] = None,
    voxels: Annotated[int | None, Option(min=1000, help="In a batch; or points, or pixels.")] = None,
    batches: Annotated[int | None, Option(min=1, help="In a step. They run side by side.")] = None,
    learning_rate: Annotated[float | None, Option(min=0)] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    workers: Annotated[int | None, Option(min=0, help="Processes that make batches. Default: only for a GPU.")] = None,
    trees: TreesOption = None,
    seasons: SeasonsOption = None,
    preset: Preset = Preset.FAST,
    muon: Annotated[bool, Option("--muon/--adamw", help="The optimiser for HAE-Net's convolutions.")] = True,
    hfe: PartOption = True,
    cdag: PartOption = True,
    hcl: PartOption = True,
    layers: Annotated[int, Option(min=1, max=8, help="DFSNet's Fus-Seg layers.")] = 3,
    sampling: Annotated[Sampling, Option(help="How DFSNet picks its centroids.")] = Sampling.FARTHEST,
    soap: Annotated[bool, Option("--soap/--sophia", help="DFSNet's optimiser.")] = False,
    path_attention: PartOption = True,
    path_loss: PartOption = True,
    device: DeviceOption = None,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
) -> None:
    """Fine-tune a network on your labelled files or, given none, train it on simulated ones."""
    asked = _asked(context, dict(locals()), start_from)
    if judged:
        if out or len(asked.options) > 1:
            raise BadParameter("--judged goes with --network evaluator alone.")
        evaluator.train_on_judged(asked.command)
        return
    if out is None:
        raise BadParameter("Give a folder for the run, with --out.")
    if from_scratch and start_from:
        raise BadParameter("Give --from-scratch or --start-from, not both.")
    out.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made should fail before the work.
    console.print(f"Weights are in {MODULES[network].train(asked, out)}")


def evaluate(
    context: Context,
    scans: ScansArgument = None,
    network: NetworkOption = Network.HAENET,
    model: ModelOption = None,
    trees: TreesOption = None,
    seasons: SeasonsOption = None,
    unseen: Annotated[int | None, Option(min=1, max=100_000, help="Seasons or pictures to test on.")] = None,
    device: DeviceOption = None,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
) -> None:
    """Score weights by their paper's measures and a grower's, as JSON: on labelled files, or else simulated ones."""
    if network in (Network.SNAPSHOT, Network.JUDGES):
        raise BadParameter("It is scored together with HAE-Net. Leave out --network.")
    asked = _asked(context, dict(locals()), model)
    console.print(json.dumps(MODULES[network].evaluate(asked), indent=2))


def _asked(context: Context, values: dict[str, Any], weights: Path | None) -> Asked:
    """An option that the network would ignore is refused."""
    usual = {each.name: each.default for each in context.command.params if each.name not in ("network", "out")}
    given = {name: values[name] for name, default in usual.items() if name and values[name] not in (default, None, [])}
    if stray := sorted(given.keys() - MODULES[values["network"]].TAKES):
        named = "files" if stray[0] == "scans" else f"--{stray[0].replace('_', '-')}"
        raise BadParameter(f"--network {values['network']} takes no {named}.")
    return Asked(
        values["scans"] or [], values["device"], weights, values["units"], values["up"], values["scale"], given
    )
