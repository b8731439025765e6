"""A figure with its 95% interval."""

from dataclasses import dataclass
from math import hypot, nan

from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float = nan  # half the interval; NaN where nothing says how sure the value is

    @property
    def low(self) -> float:
        return max(self.value - self.margin, 0.0)

    @property
    def high(self) -> float:
        return self.value + self.margin

    def times(self, factor: float, relative_error: float = 0.0) -> "Estimate":
        """By a factor whose own error is independent of this one's."""
        return Estimate(factor * self.value, factor * hypot(self.margin, relative_error * self.value))


def student_t(samples: int) -> float:
    """The standard errors on either side of a 95% interval."""
    return float(stdtrit(samples - 1, 0.975))
