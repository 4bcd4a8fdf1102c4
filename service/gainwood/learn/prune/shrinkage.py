"""A leaf of two rows should not claim certainty, so each node's answer is drawn towards a prior (an m-estimate)."""

import numpy as np

from gainwood.kernels import Floats, Ints, Longs, lean_kernel
from gainwood.tree.nodes import THRESHOLD, Nodes, parents


def shrunk(nodes: Nodes, strength: float, prior: Floats | None = None, directions: Ints | None = None) -> Floats:
    """(count × own answer + strength × prior) / (count + strength). Without a `prior`, it is the parent's answer."""
    if not strength:
        return nodes.answer
    answer = observed(nodes)
    _shrink(parents(nodes), nodes.weight, strength, answer[:0] if prior is None else prior, answer)
    if directions is not None:
        clip(answer, *monotonic_bounds(nodes, directions, answer).T)
    return answer


def observed(nodes: Nodes) -> Floats:
    """Each node's class shares, or its mean."""
    return nodes.mean[:, None].copy() if len(nodes.mean) else nodes.class_counts / nodes.weight[:, None]


@lean_kernel
def _shrink(parent: Ints, weight: Floats, strength: float, prior: Floats, answer: Floats) -> None:
    for node in range(1, len(parent)):
        pull, towards = strength / (weight[node] + strength), prior[node] if len(prior) else answer[parent[node]]
        for column in range(answer.shape[1]):
            answer[node, column] += pull * (towards[column] - answer[node, column])


def directions_of_tests(nodes: Nodes, directions: Ints) -> Longs:
    return np.append(directions, 0)[nodes.feature] * (nodes.test == THRESHOLD)  # type: ignore[no-any-return]


def monotonic_bounds(nodes: Nodes, directions: Ints, answer: Floats) -> Floats:
    """By node. Below a monotonic split, each side's answers stay on its side of the two children's midpoint."""
    bounds = np.tile([-np.inf, np.inf], (len(answer), 1))
    _pass_bounds_down(nodes.child_start, nodes.children, directions_of_tests(nodes, directions), answer, bounds)
    return bounds


def clip(answer: Floats, low: Floats | float, high: Floats | float) -> None:
    """Hold each value, or the second of two probabilities, within these bounds."""
    clipped = answer[:, -1].clip(low, high)
    answer[:, 0], answer[:, -1] = np.where(clipped == answer[:, -1], answer[:, 0], 1.0 - clipped), clipped


@lean_kernel
def _pass_bounds_down(start: Ints, children: Ints, direction: Longs, answer: Floats, bounds: Floats) -> None:
    for node in range(len(answer)):
        own = children[start[node] : start[node + 1]]
        for child in own:
            bounds[child, 0], bounds[child, 1] = bounds[node, 0], bounds[node, 1]
        if direction[node]:
            middle = min(max(answer[own[0], -1] / 2 + answer[own[1], -1] / 2, bounds[node, 0]), bounds[node, 1])
            bounds[own[int(direction[node] < 0)], 1] = bounds[own[int(direction[node] > 0)], 0] = middle
