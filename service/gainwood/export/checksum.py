"""Whether the figures in a `json` export are still those that were measured. This finds edits, and not forgery."""

import hashlib

import msgspec
import numpy as np

from gainwood.export.needed_categories import candidates_of
from gainwood.tree.forest.model import Forest, single_leaf_of
from gainwood.tree.model import Model


def checksum_of(tree: Model) -> str:
    """It hashes numbers and not their text, so that any program may write the JSON anew."""
    about, nodes, candidates = tree.about, tree.nodes, candidates_of(tree)
    scores = [about.scores.training, about.scores.cross_validated, about.scores.baseline]
    scores += [each for step in about.pruning_path for each in (step.training, step.cross_validated)]
    scores += [method.cross_validated for method in about.comparison]
    scores += [about.scores.out_of_bag]
    of_forest = []
    if isinstance(tree, Forest):
        leaf = single_leaf_of(tree)
        scores, of_forest = [*scores, tree.importance], [leaf.count, *leaf.answer]
    blended = nodes.blended_counts if nodes.blended_counts.any() else np.empty(0)  # An export lists no zeros.
    digest = hashlib.sha256(tree.fingerprint.encode())
    if about.edits or about.forced_tests:
        digest.update(msgspec.json.encode([[edit["description"] for edit in about.edits], about.forced_tests]))
    for numbers in (
        *(nodes.weight, nodes.class_counts, blended, nodes.mean, nodes.variance, nodes.answer),
        *(candidates.node, candidates.threshold, candidates.score, candidates.figures, candidates.branches),
        [value for each in scores if each for _, value in sorted(each.items())],
        of_forest,
    ):
        digest.update((np.asarray(numbers, np.float64) + 0.0).tobytes())  # Makes -0.0 into 0.0.
    return digest.hexdigest()
