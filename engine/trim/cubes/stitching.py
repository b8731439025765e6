"""Join overlapping frames into one, by SIFT features and a homography for each."""

import cv2
import numpy as np

from engine.arrays import Floats
from engine.errors import PomariumError
from engine.trim.cubes.reduction import MOST_VALUES

FEATURE_PX = 1600  # the longest side that features are looked for at
RATIO = 0.75  # Lowe's test: a match must be this much nearer than the next best
LEAST_MATCHES = 12
MOST_STRETCH = 4  # in area; past it, a fit is to chance matches

Features = tuple[Floats, Floats]  # (N, 2) places and (N, 128) descriptors


def stitch(frames: dict[str, Floats]) -> Floats:
    """(H, W, bands) in the first frame's plane, from named frames in any order. NaN where none of them reaches."""
    features = {name: _features(frame) for name, frame in frames.items()}
    poses: dict[str, Floats] = {next(iter(frames)): np.eye(3)}
    for anchor in (placed := list(poses)):
        for name in (name for name in frames if name not in poses):
            if (step := _homography(features[name], features[anchor])) is not None:
                poses[name] = poses[anchor] @ step
                placed.append(name)
    if strays := [name for name in frames if name not in poses]:
        raise PomariumError(f"{strays[0]}: it shares too little with {placed[0]}. Let frames overlap by about a third.")
    corners = np.vstack([_corners(frames[name], pose) for name, pose in poses.items()])
    low = corners.min(axis=0).round()
    width, height = (corners.max(axis=0).round() - low + 1).astype(int).tolist()
    bands = frames[placed[0]].shape[2]
    if height * width * bands > MOST_VALUES / 2:
        raise PomariumError(f"Stitched, the frames would be {width:,} by {height:,} pixels. Use fewer frames or bands.")
    shift, whole = np.array([[1, 0, -low[0]], [0, 1, -low[1]], [0, 0, 1]]), np.empty((height, width, bands), np.float32)
    for band in range(bands):
        total = np.zeros((height, width, 2), np.float32)
        for name, pose in poses.items():
            values = frames[name][..., band]
            weight = _feather(*values.shape) * np.isfinite(values)
            total += cv2.warpPerspective(
                np.dstack([np.nan_to_num(values) * weight, weight]), shift @ pose, (width, height)
            )
        whole[..., band] = total[..., 0] / np.where(total[..., 1] > 0, total[..., 1], np.nan)
    return whole


def _features(frame: Floats) -> Features:
    shrink = min(FEATURE_PX / max(frame.shape[:2]), 1)
    grey = cv2.resize(np.nan_to_num(frame).mean(axis=2), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    low, high = np.quantile(grey, [0.01, 0.99])
    levels = (255 * np.clip((grey - low) / max(high - low, 1e-9), 0, 1)).astype(np.uint8)
    points, descriptors = cv2.SIFT.create(4000).detectAndCompute(levels, None)
    return (np.reshape([point.pt for point in points], (-1, 2)) + 0.5) / shrink - 0.5, np.asarray(descriptors)


def _homography(moving: Features, fixed: Features) -> Floats | None:
    if min(len(moving[0]), len(fixed[0])) < LEAST_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(moving[1], fixed[1], k=2)
    sure = np.array([(best.queryIdx, best.trainIdx) for best, other in pairs if best.distance < RATIO * other.distance])
    if len(sure) < LEAST_MATCHES:
        return None
    step, agreeing = cv2.findHomography(moving[0][sure[:, 0]], fixed[0][sure[:, 1]], cv2.RANSAC, 3.0)
    if step is None or agreeing.sum() < LEAST_MATCHES:
        return None
    return np.asarray(step, float) if 1 / MOST_STRETCH < np.linalg.det(step[:2, :2]) < MOST_STRETCH else None


def _corners(frame: Floats, pose: Floats) -> Floats:
    corners = (
        np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]]) * [frame.shape[1] - 1, frame.shape[0] - 1, 1] @ pose.T
    )
    return corners[:, :2] / corners[:, 2:]


def _feather(height: int, width: int) -> Floats:
    """A frame counts for less towards its edges, which hides the seams."""
    return np.outer(np.bartlett(height + 2)[1:-1], np.bartlett(width + 2)[1:-1]).astype(np.float32)
