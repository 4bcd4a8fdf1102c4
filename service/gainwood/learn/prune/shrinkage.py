"""A leaf of two rows should not claim certainty, so each node's answer is drawn towards its parent's."""

from gainwood.kernels import Floats, Ints, lean_kernel
from gainwood.tree.nodes import Nodes, parents


def shrunk(nodes: Nodes, strength: float) -> Nodes:
    """As if each node had `strength` more rows, which answer as its parent does (an m-estimated_errors)."""
    if not strength:
        return nodes
    answer = nodes.answer.copy()
    _shrink(parents(nodes), nodes.weight, strength, answer)
    return nodes._replace(answer=answer)


@lean_kernel
def _shrink(parent: Ints, weight: Floats, strength: float, answer: Floats) -> None:
    for node in range(1, len(parent)):
        pull = strength / (weight[node] + strength)
        for column in range(answer.shape[1]):
            answer[node, column] += pull * (answer[parent[node], column] - answer[node, column])
