"""A tree as bytes, and back."""

from collections.abc import Iterator

from gainwood import packing
from gainwood.errors import InvalidTree
from gainwood.tree.candidates import Candidates
from gainwood.tree.model import About, Tree
from gainwood.tree.nodes import Nodes
from gainwood.tree.validate import validate

FORMAT_VERSION = 2
_MAGIC = b"GWTREE\0\0"


def pack_tree(tree: Tree) -> Iterator[packing.Buffer]:
    arrays = {f"nodes.{name}": array for name, array in tree.nodes._asdict().items()}
    arrays |= {f"candidates.{name}": array for name, array in tree.candidates._asdict().items()}
    return packing.pack(_MAGIC, FORMAT_VERSION, tree.about, arrays, compress=True)


def unpack_tree(data: packing.Buffer) -> Tree:
    about, arrays = packing.unpack(data, _MAGIC, FORMAT_VERSION, About)
    try:
        nodes = Nodes(*(arrays[f"nodes.{name}"] for name in Nodes._fields))
        candidates = Candidates(*(arrays[f"candidates.{name}"] for name in Candidates._fields))
        return validate(Tree(about, nodes, candidates))
    except KeyError as error:
        raise packing.damaged(f"it lacks the array {error}") from error
    except InvalidTree as error:
        raise packing.damaged(error.facts["cause"]) from error
