"""Why this answer: cover one patch of a digit at a time, and see how the answer's lead moves."""

from dataclasses import dataclass

import numpy as np

from lstmcli.engine import tuned
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.network.scores import logits, scores

PATCH = 4  # pixels a side: about a stroke's width, so that covering it opens a gap


@dataclass(frozen=True)
class Evidence:
    model: Model
    image: Floats
    scores: Floats
    answer: int
    rival: int
    lead: float  # the answer's logit less the rival's
    patches: int  # how many places held ink to cover
    # For each inked pixel, the mean of the lead that is lost by the patches that cover it.
    # Above 0 it speaks for the answer, and below for the rival.
    effects: Floats


def weigh_pixels(model: Model, image: Floats) -> Evidence:
    # Patches overhang the edges, so that every pixel is covered equally often.
    corners = np.ndindex(len(image) + PATCH - 1, image.shape[1] + PATCH - 1)
    every = (
        np.s_[max(0, y - PATCH + 1) : y + 1, max(0, x - PATCH + 1) : x + 1] for y, x in corners
    )
    patches = [patch for patch in every if image[patch].any()]
    batch = np.repeat(image[None], 1 + len(patches), axis=0)
    for covered, patch in zip(batch[1:], patches, strict=True):
        covered[patch] = 0
    outputs = tuned.run_batch(model, batch)
    model.check_finite("on the way to its outputs", outputs)

    plain_scores = scores(model, outputs[0])
    sums = logits(model, outputs)
    answer, rival = np.argsort(-sums[0], kind="stable")[:2].tolist()
    lead, *leads = (sums[:, answer] - sums[:, rival]).tolist()
    effects = np.zeros_like(image)
    for patch, remaining in zip(patches, leads, strict=True):
        effects[patch] += (lead - remaining) / PATCH**2
    effects[image == 0] = 0  # covering paper with paper changes nothing
    return Evidence(model, image, plain_scores, answer, rival, lead, len(patches), effects)
