"""What the growing kernels read and write.

"Sums" are a set of rows' weight by class or, for regression, their weight and their moment: the weighted
deviations from the node's centre. Weights and moments lie on a grid coarse enough that adding them is exact,
so no sum depends on the order of the rows.
"""

from typing import Annotated, NamedTuple

import numpy as np

from gainwood.compiling.references import by_reference
from gainwood.kernels import Bytes, Floats, Int32, Ints, Longs, Records
from gainwood.learn.grow.node_plan import NodePlan

GINI, ENTROPY, SQUARED_ERROR = range(3)


class Rules:
    """How one tree is grown. The first six are its algorithm's `Choices`."""

    by_gain_ratio: bool
    multiway: bool
    fractional: bool
    follows_heavier: bool
    small_branches: bool
    penalises_thresholds: bool
    slack: float  # Weights closer than this are equal.
    max_depth: int
    min_leaf: float
    min_loss: float  # A node with less impurity than this, times its weight, is not split.
    most_categories: int  # Categorical features with more are not used.
    chance_gain: float  # Taken off a grouping's gain for each category beyond a few, in units of the node's impurity.
    features_per_node: int  # A node looks at only this many, drawn at random.
    grid: float  # Every weight is a multiple of this.
    candidate_floor: float  # Nodes at least this heavy record their candidates.
    least_rows: int  # Nodes with fewer wait for a later round.


# How a feature is held.
LISTED = 0  # A number with many values: an attribute list, sorted once and kept sorted.
BINNED = 1  # A number or category with few values: one byte a row, counted by value at each node.
CODED = 2  # A category with many values: counted like a binned one, from the table's own codes.


class Feature:
    storage: int
    categorical: bool
    slot: int  # Its row in `numbers` or `codes`.
    place: int  # Its row in `lists` or `bins`.
    n_bins: int  # Missing values have one more bin, after these.
    first_bin: int  # Where its bins start in `NodeState`'s `table`, `present`, `seen` and `side`.
    direction: int  # 1 or -1 if it is monotonic.
    many_valued: bool  # Left out of the average gain, when choosing by gain ratio.


# A node owns lists[:, start:stop]; if that is empty, its sums and its bins are given. Until it is opened, it may
# also be due a share of its parent's rows in lists[:, missing_start:missing_stop]; the two runs are then merged
# into the spill.
class Node:
    start: int
    stop: int
    missing_start: int
    missing_stop: int
    share: float
    spilled: bool  # Whether its runs are in the thread's spill, not the shared lists.
    spill_top: int  # Its ancestors use the spill up to here.
    overwrites_parent: bool  # The last child to be opened may merge into its parent's place.
    depth: int
    parent: int
    parent_thread: int  # On whose buffer the parent's draft is.
    branch: int
    action: int  # What the plan says to do here.
    planned: int  # Its node in the plan.
    seed: int
    n_offered: int  # How many features it draws.
    lower: float  # Bounds on its answer, from monotonic splits above it.
    upper: float
    # Known once it is opened.
    weight: float
    recorded: bool  # Whether its candidates are recorded.
    scaled_weight: float  # With each class scaled by its cost.
    centre: float  # A moment of m stands for weight × centre + m × unit.
    unit: float
    loss: float  # Its weight times its impurity; for regression, in squared units.
    tolerance: float  # Gains closer than this are tied.
    n_lists: int  # How many of its lists its children need.
    n_parts: int  # Its branches, and one more if rows are blended.


# A feature's best split at the node in hand.
class Split:
    test: int  # LEAF if it has none.
    gain: float  # The fall in weight × impurity.
    score: float
    verdict: int
    offered: bool  # Whether the node may use the feature.
    listed: bool  # Whether it was found in a list of entries, not in bins.
    forced: bool  # Then its branches are given, whatever the algorithm would make.
    information: float  # Its split information.
    penalty: float
    position: int  # The number of entries below the threshold.
    below: int  # The entries on either side of it.
    above: int
    threshold: float  # NaN until the split is final.
    missing_branch: int
    unseen_branch: int
    n_branches: int
    n_present: int  # Bins with rows at this node, that of missing values included.
    counted: bool  # Whether its bins have the node's sums already.
    counted_start: int  # The run of list 0 that the bins have the sums of.
    counted_stop: int


@by_reference
class Data(NamedTuple):
    """The training rows. All threads share them, and each changes only its own nodes' runs."""

    features: Records[Feature]
    numbers: Floats
    codes: Ints
    bins: Bytes  # (n_binned, n_rows)
    bin_values: Floats  # (n_binned, 256) The number that each bin stands for.
    lists: Longs  # (1 + n_listed, n_rows) List 0 has no values: it keeps a node's rows in ascending order.
    held: Floats  # (n_rows,) Beside list 0: the fraction of each blended row that reached the parent.
    target: Floats  # (n_rows,) For regression.
    weight: Floats  # (n_rows,) Unless the weights are all 1.
    bags: Floats = np.empty((0, 0))  # (n_trees, n_rows) In a forest, the weights of the root with each `branch`.
    sorted_lists: Longs = np.empty((0, 0), np.int64)  # In a forest, what each root's `lists` are taken from.


@by_reference
class Scoring(NamedTuple):
    criterion: int
    factors: Floats  # (width,) What each class's weight is scaled by, for its cost.
    x_log_x: Floats  # Of whole numbers, since looking it up is faster.
    classes: Longs  # (1 + width,) How many classes the rows may have, and which. A deep node has few of many.


@by_reference
class NodeState(NamedTuple):
    """The node in hand. Each thread has one, but near the root all threads work on the same."""

    node: Records[Node]  # (1,)
    totals: Floats  # (width,) Its sums.
    classes: Longs  # Those with rows in it, as in `Scoring`.
    weight: Floats  # (n_rows,) Each row's weight in it.
    fraction: Floats  # (n_rows,) How much of each row reached it, if rows are blended.
    moment: Floats  # (n_rows,) For regression.
    splits: Records[Split]  # (n_features,)
    table: Floats  # (n_bins, width) Its sums by bin.
    present: Ints  # (n_bins,) Each feature's bins with rows, in order.
    seen: Bytes  # (n_bins,)
    side: Ints  # (n_bins,) The branch of each present category.
    short_lists: Longs  # (n_binned, LARGE_NODE) If it is small, its entries in order of each binned number.
    branches: Floats  # (most_bins, width) The sums of a final split.
    blended: Floats  # (width,) Those of the rows that take none of its branches.
    goes_right: Longs  # Each row's part, if there are two, as one bit: small enough to stay in cache.
    part: Ints  # (n_rows,) Each row's part, if there are more.
    part_start: Longs  # (most_bins + 2,)
    planned: Longs  # (most_bins,) Each branch's node in the plan, or -1.


@by_reference
class Scratch(NamedTuple):
    """One thread's own."""

    buffer: Longs  # (n_rows + 1,)
    cell_weight: Floats  # For bins written out as entries.
    cell_moment: Floats
    keys: Floats  # (most_bins + 1,)
    order: Ints  # (most_bins,)
    cursor: Longs  # (most_bins,), and room for the stack of a sort.
    sums: Floats  # (3, width)
    branches: Floats  # Room for a split's sums, without the classes that the node lacks.
    offered: Longs  # (n_features + 1,) Those to search.
    four: Longs  # Features that are counted together.
    blocks: Floats  # The sums up to each block of a scan.


# A node as grown, before the tree is put in preorder.
class Draft:
    parent: Int32
    branch: Int32
    parent_thread: Int32
    test: Annotated[int, np.uint8]
    feature: Int32
    missing_branch: Int32
    unseen_branch: Int32
    n_branches: Int32
    first_category: Int32
    n_categories: Int32
    threshold: float
    weight: float
    value: float  # The mean target or, for classes, the share of the last.
    variance: float
    bounded_value: float


class Candidate:
    node: Int32
    feature: Int32
    test: Annotated[int, np.uint8]
    verdict: Annotated[int, np.uint8]
    missing_branch: Int32
    first_branch: Int32
    n_branches: Int32
    first_category: Int32
    n_categories: Int32
    threshold: float
    score: float
    penalty: float


# The buffers that fill up as a thread works.
PENDING, WAITING, DRAFTS, GROUPS, CANDIDATES, BRANCHES, SPILL = range(7)


@by_reference
class OutputBuffers(NamedTuple):
    """Kernels allocate nothing: when a buffer is used past its limit they return, and Python enlarges it."""

    thread: int
    used: Longs
    limit: Longs
    pending: Records[Node]  # The stack of nodes to open.
    waiting: Records[Node]  # Those for a later round.
    drafts: Records[Draft]
    class_counts: Floats  # Beside the drafts.
    blended_counts: Floats
    categories: Ints  # (n, 2) Code and branch.
    candidates: Records[Candidate]
    figures: Floats  # Beside the candidates.
    branches: Floats
    spill: Longs  # Like `Data.lists`, for nodes with blended rows. It is a stack, as growth is depth first.
    spill_held: Floats


class Work(NamedTuple):
    """All that one thread needs to grow a tree."""

    rules: Rules
    scoring: Scoring
    data: Data
    state: NodeState
    scratch: Scratch
    output: OutputBuffers
    plan: NodePlan
    share: tuple[int, int] = (0, 2**31)  # The range of features to search, and of lists to partition.
