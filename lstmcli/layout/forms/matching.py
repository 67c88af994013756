"""SIFT points, and the homographies that their matches agree on. Lengths are in the pixels of a
working copy."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from lstmcli.layout.forms.shades import INK, Array

_POINTS = 3000
_RATIO = 0.8  # of a match's distance to the next best's
_TOLERANCE = 5  # of a match, from where the homography puts it
_FEWEST_MATCHES = 8


@dataclass(frozen=True)
class Points:
    places: Array  # (count, 2)
    looks: Array  # (count, 128), each of length 1

    @classmethod
    def of(cls, dark: Array, mask: Array | None = None) -> "Points":
        image = cv2.convertScaleAbs(
            dark, alpha=255 / max(float(np.quantile(dark[::3, ::3], 0.995)), INK)
        )
        found, looks = cv2.SIFT.create(_POINTS).detectAndCompute(image, mask)
        if not found:
            return cls(np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32))
        # RootSIFT (Arandjelović and Zisserman, 2012).
        looks = np.sqrt(looks / np.maximum(looks.sum(axis=1, keepdims=True), 1))
        return cls(np.array([each.pt for each in found], np.float32), looks.astype(np.float32))

    def matches(self, other: "Points") -> Array:
        """(count, 2, 2): a place of ours, and the place of theirs that looks like it."""
        if min(len(self.places), len(other.places)) < _FEWEST_MATCHES:
            return np.zeros((0, 2, 2), np.float32)
        alike = self.looks @ other.looks.T
        rows, best = np.arange(len(alike)), alike.argmax(axis=1)
        nearest, alike[rows, best] = alike[rows, best], 0
        kept = np.flatnonzero(1 - nearest < _RATIO**2 * (1 - alike.max(axis=1)))
        kept = kept[np.argsort(-nearest[kept], kind="stable")]
        kept = kept[np.unique(best[kept], return_index=True)[1]]  # each of theirs only once
        return np.stack([self.places[kept], other.places[best[kept]]], axis=1)


def _is_a_view_of_paper(homography: Array, places: Array) -> bool:
    """Not mirrored, collapsed or seen from behind, anywhere among the matches."""
    depths = places @ homography[2, :2] + homography[2, 2]
    zooms = np.linalg.det(homography) / depths**3
    return bool(zooms.min() > 0.005 and zooms.max() < min(100, 12 * zooms.min()))


def homographies(matches: Array) -> Iterator[tuple[Array, Array]]:
    """The two that most matches agree on, each with those matches' places on the form. The first
    may be that of the desk, if the form's own photo was taken on it too."""
    for _ in range(2):
        if len(matches) < _FEWEST_MATCHES:
            return
        homography, agree = cv2.findHomography(
            matches[:, 0],
            matches[:, 1],
            cv2.USAC_MAGSAC,
            _TOLERANCE,
            maxIters=20_000,
            confidence=0.9999,
        )
        if homography is None or np.count_nonzero(agree) < _FEWEST_MATCHES:
            return
        places, matches = matches[agree.ravel() > 0, 0], matches[agree.ravel() == 0]
        if _is_a_view_of_paper(homography, places):
            yield homography, places
