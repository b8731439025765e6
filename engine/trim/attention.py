"""Path Attention: cells of the picture attend to those that they are joined to by wood (equations 1 to 3)."""

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional

from engine.arrays import Floats

FAR = 80.0  # cells; also the distance between cells that no wood joins
LEAST_CHANCE = 0.15
MOST_CELLS = 700


def path_distances(chance: Floats) -> Floats:
    """(T, T) distances along the wood between the T cells of an (H, W) first-pass mask, capped at FAR.

    A step is dearer where the mask is unsure, so a faint bridge counts as a long way round.
    """
    flat = chance.ravel()
    cells = np.argsort(-flat)[: min(np.count_nonzero(flat > LEAST_CHANCE), MOST_CELLS)]
    distances = np.full((len(flat), len(flat)), FAR, np.float32)
    if len(cells):
        places = np.column_stack(np.divmod(cells, chance.shape[1]))
        a, b = KDTree(places).query_pairs(1.5, output_type="ndarray").T
        cost = np.linalg.norm(places[a] - places[b], axis=1) / np.minimum(flat[cells[a]], flat[cells[b]])
        along = dijkstra(csr_array((cost, (a, b)), shape=(len(cells),) * 2), directed=False, limit=FAR)
        distances[np.ix_(cells, cells)] = np.minimum(along, FAR)
    np.fill_diagonal(distances, 0)
    return distances


def path_bias(chance: Tensor, heads: int) -> Tensor:
    """P with its mask, as (B, heads, T, T), from a (B, H, W) first pass.

    P is minus a slope times the distance, and each head has its own slope. The first head is masked to joined cells,
    and the last has no slope, so that it sees the whole scene.
    """
    distances = torch.from_numpy(np.stack([path_distances(one) for one in chance.detach().float().cpu().numpy()]))
    slopes = torch.cat([0.3 ** torch.arange(1.0, heads), torch.zeros(1)])
    bias = distances[:, None] * -slopes[:, None, None]
    bias[:, 0].masked_fill_(distances >= FAR, -torch.inf)
    return bias.to(chance.device)


class PathLayer(nn.Module):
    """One layer of the Transformer encoder."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, cells: Tensor, bias: Tensor | None) -> Tensor:
        # cells: (B, T, C); query, key and value: (B, heads, T, C / heads)
        query, key, value = self.qkv(self.norm(cells)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, bias)
        cells = cells + self.out(mixed.transpose(1, 2).flatten(2))
        return cells + self.feed(cells)
