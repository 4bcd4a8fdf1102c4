"""Which features a node may split on: all that are allowed or, in a forest, a few drawn at random."""

from gainwood.kernels import Records, inline_kernel, inner_kernel
from gainwood.learn.state import Feature, Node, Rules, Split


@inline_kernel
def next_seed(seed: int, step: int) -> int:
    """A pseudo-random number of 31 bits. A node's comes from its path, so threads do not change it."""
    mixed = (seed + step + 1) * 1_103_515_245 & 0x7FFFFFFF
    return (mixed ^ mixed >> 15) * 1_664_525_107 >> 17 & 0x7FFFFFFF


@inner_kernel
def offer_features(rules: Rules, node: Node, features: Records[Feature], splits: Records[Split]) -> None:
    """Draws exactly `node.n_offered`, each set being as likely as any other (selection sampling)."""
    n_left = 0
    for index in range(len(features)):
        feature = features[index]
        allowed = splits[index].offered = feature.n_bins * feature.categorical <= rules.most_categories
        n_left += allowed
    n_wanted, seed = node.n_offered, node.seed
    for index in range(len(features) if n_wanted < n_left else 0):
        if splits[index].offered:
            seed = next_seed(seed, 7919)
            drawn = splits[index].offered = seed * n_left >> 31 < n_wanted
            n_wanted, n_left = n_wanted - drawn, n_left - 1
