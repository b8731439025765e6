"""HAE-Net: a shared encoder, and decoders for parts, tree votes and fruit votes."""

from dataclasses import dataclass
from itertools import pairwise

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

SEMANTIC, TREE, INSTANCE = range(3)
VOTE_UNITS_M = {TREE: 0.3, INSTANCE: 0.03}  # so that both heads give numbers near 1
THING_CHANCE = 0.25  # a voxel votes if it is at least this likely to be fruit or trunk


@dataclass(frozen=True)
class Architecture:
    """Channels run from the finest level to the coarsest."""

    encoder: tuple[int, ...]
    decoder: tuple[int, ...]
    stem_size: int
    focused_levels: int  # at this many of the finest levels, the vote decoders run on fruit and trunks alone
    hfe: bool = True
    cdag: bool = True


PRESETS = {
    Preset.PAPER: Architecture((32, 32, 64, 128, 256), (96, 96, 128, 128), stem_size=5, focused_levels=0),
    Preset.FAST: Architecture((16, 32, 48, 64, 64), (16, 32, 48, 48), stem_size=3, focused_levels=3),
}


@dataclass(frozen=True, eq=False)
class Output:
    logits: Tensor  # (V, parts)
    voters: Tensor  # (M,), the rows of the voxels that vote
    to_tree_m: Tensor  # (M, 3), from the voxel to above its trunk's base
    to_instance_m: Tensor  # (M, 3), from the voxel to its fruit's centre or its trunk's axis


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
        self.downs = nn.ModuleList(Conv(width, width, size=2) for width in widths[:-1])
        self.blocks = nn.ModuleList(Residual(fine, coarse) for fine, coarse in pairwise(widths))
        self.hfe = Hfe(widths[-1]) if architecture.hfe else None
        gated = zip(widths, architecture.decoder, strict=False) if architecture.cdag else ()
        self.gates = nn.ModuleList(Cdag(skip, own) for skip, own in gated)
        self.decoders = nn.ModuleList(Decoder(architecture, outputs) for outputs in (len(Part), 3, 3))

    def forward(self, features: Tensor, finest: Level, must_vote: Tensor | None = None) -> Output:
        """Label the (V, FEATURES) voxels. Training names the true fruit and trunks in the (V,) `must_vote`."""
        levels, encoded = self._encode(features, finest)
        starts = self.hfe(encoded[-1], levels[-1]) if self.hfe else (encoded[-1],) * 3
        skips = [gate.prepare(x, level) for gate, x, level in zip(self.gates, encoded, levels, strict=False)]
        stages = [
            Stage(level.grid.down.transposed, level.grid.around(), skip)
            for level, skip in zip(levels[:-1], skips or encoded, strict=False)
        ]
        logits, signals = self._decode(SEMANTIC, starts[SEMANTIC], stages, None)

        chances = logits.detach().T.softmax(dim=0)
        voting = chances[Part.FRUIT] + chances[Part.TRUNK] > THING_CHANCE
        voters = torch.nonzero(voting if must_vote is None else voting | must_vote)[:, 0]
        self._focus(levels, voters, stages, signals)
        to_tree, signals = self._decode(TREE, starts[TREE], stages, signals)
        to_instance, _ = self._decode(INSTANCE, starts[INSTANCE], stages, signals)
        if not self.architecture.focused_levels:
            to_tree, to_instance = to_tree[voters], to_instance[voters]
        return Output(logits, voters, to_tree * VOTE_UNITS_M[TREE], to_instance * VOTE_UNITS_M[INSTANCE])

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
        decoder: Decoder = self.decoders[which]  # type: ignore[assignment]
        own_signals: list[Tensor] = []
        for depth, stage in reversed(list(enumerate(stages))):
            x = decoder.ups[depth](x, stage.up)
            skip = stage.skip
            if isinstance(skip, Skip):
                skip = self.gates[depth](skip, signals[depth] if signals else x, which)
            x = decoder.blocks[depth](torch.cat([x, skip], dim=1), stage.around)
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
