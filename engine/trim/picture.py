"""A photo or a cube as the segmenter takes it."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bytes, Floats

BANDS_NM = ((620, 690), (520, 590), (450, 520), (760, 900))  # red, green, blue and near infrared
ACROSS = 4  # The input for the place across changes by this much over the picture's height.


@dataclass(frozen=True, eq=False)
class Picture:
    rgb: Bytes  # (H, W, 3), upright, and often smaller than the file
    infrared: Floats | None = None  # (H, W), the NDVI of a cube that reaches the near infrared

    def inputs(self) -> Floats:
        """(H, W, 6): colour, the infrared index, and the place from the middle in heights of the picture."""
        height, width = self.rgb.shape[:2]
        inputs = np.empty((height, width, 6), np.float32)
        inputs[..., :3] = self.rgb * np.float32(4 / 255) - 2
        inputs[..., 3] = 0 if self.infrared is None else 1 + self.infrared
        inputs[..., 4] = (np.arange(width) - width / 2) * (ACROSS / height)
        inputs[..., 5] = np.linspace(-1, 1, height)[:, None]
        return inputs


def from_bands(bands: Floats) -> Picture:
    """From (H, W, 3 or 4) reflectance in BANDS_NM, exposed and given a camera's gamma. Unknown values are black."""
    bands = np.maximum(np.nan_to_num(bands, posinf=0), 0).astype(np.float32)
    white = max(float(np.quantile(bands[::2, ::2, :3], 0.99)), 1e-9)
    rgb = (255 * np.minimum(bands[..., :3] / white, 1) ** (1 / 1.8)).round().astype(np.uint8)
    if bands.shape[2] == 3:
        return Picture(rgb)
    red, infrared = bands[..., 0], bands[..., 3]
    return Picture(rgb, (infrared - red) / (infrared + red + 0.02 * white))
