"""HAE-Net: a shared encoder, and decoders for parts, tree votes and fruit votes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from engine.haenet.cdag import Cdag, Skip
from engine.haenet.hfe import Hfe
from engine.haenet.layers import Conv, Residual
from engine.haenet.levels import Level
from engine.names import Part, Preset
from engine.sparse.grid import Grid
from engine.sparse.neighbours import NeighbourMap
from engine.sparse.voxels import FEATURES

PARTS = tuple(part for part in Part if part <= Part.BRANCH)  # To HAE-Net, pots, people and signs are "other".
SEMANTIC, TREE, INSTANCE = range(3)
VOTE_UNITS_M = {TREE: 0.3, INSTANCE: 0.03}  # so that both heads give numbers near 1
THING_CHANCE = 0.15  # a voxel votes if it is at least this likely to be fruit or trunk


@dataclass(frozen=True)
class Architecture:
    """Channels run from the finest level to the coarsest."""

    encoder: Sequence[int]
    decoder: Sequence[int]
    stem_size: int
    focused_levels: int  # at this many of the finest levels, the vote decoders run on fruit and trunks alone
    widen_early: bool = False  # in the strided convolution, and not in the block after it
    hfe: bool = True
    cdag: bool = True


PRESETS = {
    Preset.PAPER: Architecture((32, 32, 64, 128, 256), (96, 96, 128, 128), stem_size=5, focused_levels=0),
    Preset.FAST: Architecture((32, 32, 48, 64, 64), (16, 32, 48, 48), 3, focused_levels=3, widen_early=True),
}


@dataclass(frozen=True, eq=False)
class Output:
    logits: Tensor  # (V, parts)
    voters: Tensor  # (M,), the rows of the voxels that vote
    to_tree_m: Tensor  # (M, 3), from the voxel to above its trunk's base
    to_instance_m: Tensor  # (M, 3), from the voxel to its fruit's centre or its trunk's axis
    voter_logits: Tensor  # (M, parts): the logits, with the vote decoders' second opinion of fruit and trunk


@dataclass(frozen=True, eq=False)
class Stage:
    """What a decoder needs to go up one level."""

    up: NeighbourMap
    around: NeighbourMap
    skip: Skip | Tensor


class Decoder(nn.Module):
    def __init__(self, architecture: Architecture, outputs: int) -> None:
        super().__init__()
        widths = (*architecture.decoder, architecture.encoder[-1])
        self.ups = nn.ModuleList(Conv(coarse, fine, size=2) for fine, coarse in pairwise(widths))
        self.blocks = nn.ModuleList(
            Residual(own + skip, own) for own, skip in zip(architecture.decoder, architecture.encoder, strict=False)
        )
        self.head = nn.Linear(widths[0], outputs)


class HaeNet(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        widths = architecture.encoder
        self.stem = Conv(FEATURES, widths[0], architecture.stem_size)
        between = widths[1:] if architecture.widen_early else widths[:-1]
        self.downs = nn.ModuleList(Conv(a, b, size=2) for a, b in zip(widths[:-1], between, strict=True))
        self.blocks = nn.ModuleList(Residual(a, b) for a, b in zip(between, widths[1:], strict=True))
        self.hfe = Hfe(widths[-1]) if architecture.hfe else None
        gated = zip(widths, architecture.decoder, strict=False) if architecture.cdag else ()
        self.gates = nn.ModuleList(Cdag(skip, own) for skip, own in gated)
        self.decoders = nn.ModuleList(Decoder(architecture, outputs) for outputs in (len(PARTS), 4, 4))

    def forward(self, features: Tensor, finest: Level, must_vote: Tensor | None = None) -> Output:
        """Label the (V, FEATURES) voxels. Early training names the true fruit and trunks in the (V,) `must_vote`."""
        levels, encoded = self._encode(features, finest)
        starts = self.hfe(encoded[-1], levels[-1]) if self.hfe else (encoded[-1],) * 3
        gates = cast(list[Cdag], self.gates)
        skips: Sequence[Skip | Tensor] = [
            gate.prepare(x, level) for gate, x, level in zip(gates, encoded, levels, strict=False)
        ]
        stages = [
            Stage(level.grid.down.transposed, level.grid.around(), skip)
            for level, skip in zip(levels[:-1], skips or encoded, strict=False)
        ]
        logits, signals = self._decode(SEMANTIC, starts[SEMANTIC], stages, None)

        logits = logits.float()
        chances = logits.detach().T.softmax(dim=0)
        voting = chances[Part.FRUIT] + chances[Part.TRUNK] > THING_CHANCE
        voters = torch.nonzero(voting if must_vote is None else voting | must_vote)[:, 0]
        self._focus(levels, voters, stages, signals)
        to_tree, signals = self._decode(TREE, starts[TREE], stages, signals)
        to_instance, _ = self._decode(INSTANCE, starts[INSTANCE], stages, signals)
        if not self.architecture.focused_levels:
            to_tree, to_instance = to_tree[voters], to_instance[voters]
        to_tree, to_instance = to_tree.float(), to_instance.float()
        voter_logits = logits.detach()[voters]
        voter_logits[:, Part.TRUNK] += to_tree[:, 3]
        voter_logits[:, Part.FRUIT] += to_instance[:, 3]
        to_tree_m, to_instance_m = to_tree[:, :3] * VOTE_UNITS_M[TREE], to_instance[:, :3] * VOTE_UNITS_M[INSTANCE]
        return Output(logits, voters, to_tree_m, to_instance_m, voter_logits)

    def _encode(self, features: Tensor, finest: Level) -> tuple[list[Level], list[Tensor]]:
        levels, encoded = [finest], [self.stem(features, finest.grid.around(self.architecture.stem_size))]
        for down, block in zip(self.downs, self.blocks, strict=True):
            x = down(encoded[-1], levels[-1].grid.down)
            levels.append(levels[-1].coarser)
            encoded.append(block(x, levels[-1].grid.around()))
        return levels, encoded

    def _decode(
        self, which: int, x: Tensor, stages: list[Stage], signals: list[Tensor] | None
    ) -> tuple[Tensor, list[Tensor]]:
        """Run one decoder, gated by the signals of the one before. Returns its output and its own signals."""
        decoder = cast(Decoder, self.decoders[which])
        own_signals: list[Tensor] = []
        for depth, stage in reversed(list(enumerate(stages))):
            x, skip = decoder.ups[depth](x, stage.up), stage.skip
            if isinstance(skip, Skip):
                skip = self.gates[depth](skip, signals[depth] if signals else x, which)
            x = torch.cat([x, skip], dim=1)
            del skip  # The block's work is the peak of the network's memory.
            x = decoder.blocks[depth](x, stage.around)
            own_signals.insert(0, x)
        return decoder.head(x), own_signals

    def _focus(self, levels: list[Level], voters: Tensor, stages: list[Stage], signals: list[Tensor]) -> None:
        """Narrow the finest stages and their signals to the voters and the voxels that contain them."""
        focused = self.architecture.focused_levels
        grid = Grid(levels[0].grid.keys[voters])
        for depth in range(focused):
            rows = torch.searchsorted(levels[depth].grid.keys, grid.keys)
            coarse = grid.coarser if depth + 1 < focused else levels[depth + 1].grid
            skip = stages[depth].skip
            skip = skip.rows(rows) if isinstance(skip, Skip) else skip.index_select(0, rows)
            stages[depth] = Stage(grid.down_to(coarse).transposed, grid.around(), skip)
            signals[depth] = signals[depth].index_select(0, rows)
            grid = coarse
