"""What the network makes of a tile or a scan."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from engine.arrays import Arrays, Bools, Floats, Ints

SAMPLE_STEP = 7  # voxels


@dataclass(frozen=True, eq=False)
class Votes:
    """M voxels that may be fruit or trunk."""

    xyz_m: Floats  # (M, 3)
    centre_m: Floats  # (M, 3), of its fruit, or on its trunk's axis
    tree_m: Floats  # (M, 2), where its tree stands
    part: Ints  # (M,)
    chance: Floats  # (M,), that the part is right

    def only(self, rows: Ints | Bools) -> "Votes":
        return Votes(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, groups: list["Votes"]) -> "Votes":
        return cls(*(np.concatenate([getattr(group, field.name) for group in groups]) for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Prediction:
    """For N points: a tile's core, or a whole scan."""

    part: Ints  # (N,)
    vote: Ints  # (N,), the row of each point's vote; -1 for none
    votes: Votes
    sample: Ints  # (S,), rows of points that are spread evenly over the surfaces
    density: Ints  # (S,), occupied voxels in the 4 cm cube round each of those

    def only(self, points: Bools, votes: Bools) -> "Prediction":
        vote = np.append(np.where(votes, np.cumsum(votes) - 1, -1), -1).astype(np.int32)[self.vote[points]]
        sampled = points[self.sample]
        sample = np.cumsum(points, dtype=np.int32)[self.sample[sampled]] - 1
        return Prediction(self.part[points], vote, self.votes.only(votes), sample, self.density[sampled])

    def arrays(self) -> Arrays:
        own = {name: value for name, value in vars(self).items() if name != "votes"}
        return own | {f"votes_{name}": value for name, value in vars(self.votes).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Prediction":
        votes = Votes(*(arrays[f"votes_{field.name}"] for field in fields(Votes)))
        return cls(arrays["part"], arrays["vote"], votes, arrays["sample"], arrays["density"])


def join(pieces: Sequence[tuple[Ints, Prediction]]) -> Prediction:
    """The whole's prediction, from each piece's rows in it and prediction."""
    points = sum(len(rows) for rows, _ in pieces)
    part, vote, cast = np.empty(points, np.uint8), np.empty(points, np.int32), 0
    for rows, piece in pieces:
        part[rows], vote[rows] = piece.part, np.where(piece.vote < 0, -1, piece.vote + cast)
        cast += len(piece.votes.part)
    votes = Votes.joined([piece.votes for _, piece in pieces])
    sample = np.concatenate([rows[piece.sample] for rows, piece in pieces])
    return Prediction(part, vote, votes, sample, np.concatenate([piece.density for _, piece in pieces]))
