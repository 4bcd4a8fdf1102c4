"""What the growing kernels read and write.

"Sums" are a set of rows' weight by class or, for regression, their weight and their moment: the weighted
deviations from the node's centre. Weights and moments lie on a grid coarse enough that adding them is exact,
so no sum depends on the order of the rows.
"""

from typing import NamedTuple

import numpy as np

from gainwood.kernels import Bytes, Floats, Ints, Longs, Records, record_type

ID3, C45, CART = range(3)
GINI, ENTROPY, SQUARED_ERROR = range(3)
C45_TOLERANCE = 1e-6  # Within which J48 takes weights and gains to be equal.

RULES = record_type(
    algorithm=np.int64,
    criterion=np.int64,
    max_depth=np.int64,
    min_leaf=np.float64,
    min_loss=np.float64,  # A node with less impurity than this, times its weight, is not split.
    most_categories=np.int64,  # Categorical features with more are not used.
    features_per_node=np.int64,  # If positive, a node looks at only this many, drawn at random.
    grid=np.float64,  # Every weight is a multiple of this.
    extends_guide=np.bool_,  # Whether growth goes on below the guide's leaves.
    ledger_floor=np.float64,  # Nodes at least this heavy record their candidates.
    least_rows=np.int64,  # Nodes with fewer wait for a later round.
)

# How a feature is held.
LISTED = 0  # A number with many values: an attribute list, sorted once and kept sorted.
BINNED = 1  # A number or category with few values: one byte a row, counted by value at each node.
CODED = 2  # A category with many values: counted like a binned one, from the table's own codes.

FEATURE = record_type(
    storage=np.int64,
    categorical=np.bool_,
    slot=np.int64,  # Its row in `numbers` or `codes`.
    place=np.int64,  # Its row in `lists` or `bins`.
    n_bins=np.int64,  # Missing values have one more bin, after these.
    first_bin=np.int64,  # Where its bins start in the bench's `table`, `present`, `seen` and `side`.
    direction=np.int64,  # 1 or -1 if it is monotonic.
    many_valued=np.bool_,  # Left out of C4.5's average gain.
)

FREE = -1  # No guide: the node takes the best split.
BARREN = -2  # A branch that the guide does not have: the node is a leaf.

# A node owns lists[:, start:stop]. Until it is opened, it may also be due a share of its parent's rows in
# lists[:, missing_start:missing_stop]; the two runs are then merged into the spill.
NODE = record_type(
    start=np.int64,
    stop=np.int64,
    missing_start=np.int64,
    missing_stop=np.int64,
    share=np.float64,
    spilled=np.bool_,  # Whether its runs are in the thread's spill, not the shared lists.
    spill_top=np.int64,  # Its ancestors use the spill up to here.
    overwrites_parent=np.bool_,  # The last child to be opened may merge into its parent's place.
    depth=np.int64,
    parent=np.int64,
    parent_thread=np.int64,  # On whose shelf the parent's draft is.
    branch=np.int64,
    guide=np.int64,  # The node of the guide whose test it takes, FREE or BARREN.
    seed=np.int64,
    lower=np.float64,  # Bounds on its answer, from monotonic splits above it.
    upper=np.float64,
    # Known once it is opened.
    weight=np.float64,
    recorded=np.bool_,  # Whether its candidates go into the ledger.
    scaled_weight=np.float64,  # With each class scaled by its cost.
    centre=np.float64,  # A moment of m stands for weight × centre + m × unit.
    unit=np.float64,
    loss=np.float64,  # Its weight times its impurity; for regression, in squared units.
    tolerance=np.float64,  # Gains closer than this are tied.
    n_lists=np.int64,  # How many of its lists its children need.
    n_parts=np.int64,  # Its branches, and one more if rows are blended.
)

# A feature's best split at the node in hand.
SPLIT = record_type(
    test=np.int64,  # LEAF if it has none.
    gain=np.float64,  # The fall in weight × impurity.
    score=np.float64,
    verdict=np.int64,
    information=np.float64,  # C4.5's split information.
    penalty=np.float64,
    position=np.int64,  # The number of entries below the threshold.
    below=np.int64,  # The entries on either side of it.
    above=np.int64,
    threshold=np.float64,  # NaN until the split is settled.
    missing_branch=np.int64,
    unseen_branch=np.int64,
    n_branches=np.int64,
    n_present=np.int64,  # Bins with rows at this node, that of missing values included.
    tallied_start=np.int64,  # The run of list 0 that the bins have the sums of.
    tallied_stop=np.int64,
)


class Data(NamedTuple):
    """The training rows. All threads share them, and each changes only its own nodes' runs."""

    features: Records  # FEATURE
    numbers: Floats
    codes: Ints
    bins: Bytes  # (n_binned, n_rows)
    bin_values: Floats  # (n_binned, 256) The number that each bin stands for.
    lists: Longs  # (1 + n_listed, n_rows) List 0 has no values: it keeps a node's rows in ascending order.
    held: Floats  # (n_rows,) Beside list 0: the fraction of each blended row that reached the parent.
    target: Floats  # (n_rows,) For regression.
    weight: Floats  # (n_rows,) Unless the weights are all 1.


class Scoring(NamedTuple):
    criterion: int
    factors: Floats  # (width,) What each class's weight is scaled by, for its cost.
    x_log_x: Floats  # Of whole numbers, since looking it up is faster.


class Bench(NamedTuple):
    """The node in hand. Each thread has a bench, and near the root all threads work at one."""

    node: Records  # (1,) NODE
    totals: Floats  # (width,) Its sums.
    weight: Floats  # (n_rows,) Each row's weight in it.
    fraction: Floats  # (n_rows,) How much of each row reached it, if rows are blended.
    moment: Floats  # (n_rows,) For regression.
    splits: Records  # (n_features,) SPLIT
    table: Floats  # (n_bins, width) Its sums by bin.
    present: Ints  # (n_bins,) Each feature's bins with rows, in order.
    seen: Bytes  # (n_bins,)
    side: Ints  # (n_bins,) The branch of each present category.
    branches: Floats  # (most_bins, width) The sums of a settled split.
    blended: Floats  # (width,) Those of the rows that take none of its branches.
    goes_right: Longs  # Each row's part, if there are two, as one bit: small enough to stay in cache.
    part: Ints  # (n_rows,) Each row's part, if there are more.
    part_start: Longs  # (most_bins + 2,)
    guides: Longs  # (most_bins,) The guide of each branch.


class Scratch(NamedTuple):
    """One thread's own."""

    buffer: Longs  # (n_rows + 1,)
    cell_weight: Floats  # For bins written out as entries.
    cell_moment: Floats
    keys: Floats  # (most_bins,)
    order: Ints  # (most_bins,)
    cursor: Longs  # (most_bins,), and room for the stack of a sort.
    sums: Floats  # (3, width)
    blocks: Floats  # The sums up to each block of a scan.


# A node as grown, before the tree is put in preorder.
DRAFT = record_type(
    parent=np.int32,
    branch=np.int32,
    parent_thread=np.int16,
    test=np.uint8,
    feature=np.int32,
    missing_branch=np.int32,
    unseen_branch=np.int32,
    n_branches=np.int32,
    first_category=np.int32,
    n_categories=np.int32,
    threshold=np.float64,
    weight=np.float64,
    value=np.float64,  # The mean target or, for classes, the share of the last.
    variance=np.float64,
    bounded_value=np.float64,
)

CANDIDATE = record_type(
    node=np.int32,
    feature=np.int32,
    test=np.uint8,
    verdict=np.uint8,
    missing_branch=np.int32,
    first_branch=np.int32,
    n_branches=np.int32,
    first_category=np.int32,
    n_categories=np.int32,
    threshold=np.float64,
    score=np.float64,
    penalty=np.float64,
)

# The shelves that fill up as a thread works.
PENDING_SHELF, WAITING_SHELF, NODE_SHELF, CATEGORY_SHELF, CANDIDATE_SHELF, BRANCH_SHELF, SPILL_SHELF = range(7)


class Shelves(NamedTuple):
    """Kernels allocate nothing: when a shelf is used past its limit they return, and Python enlarges it."""

    thread: int
    used: Longs
    limit: Longs
    pending: Records  # NODE: the stack of nodes to open.
    waiting: Records  # NODE: those for a later round.
    drafts: Records  # DRAFT
    class_counts: Floats  # Beside the drafts.
    blended_counts: Floats
    categories: Ints  # (n, 2) Code and branch.
    candidates: Records  # CANDIDATE
    figures: Floats  # Beside the candidates.
    branches: Floats
    spill: Longs  # Like `Data.lists`, for nodes with blended rows. It is a stack, as growth is depth first.
    spill_held: Floats
