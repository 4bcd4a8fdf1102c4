"""Everything that can go wrong, named for what happened. The API turns each into one problem reply."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, ClassVar

_NEAR = 0.8


class GainwoodError(Exception):
    """`detail` names the cause and the way out; `facts`, such as `column` and `row`, join the reply."""

    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500

    def __init__(self, detail: str, **facts: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.facts = facts

    def as_dict(self) -> dict[str, Any]:
        return {**self.facts, "code": self.code, "status": self.status, "detail": self.detail}


class InvalidOption(GainwoodError):
    """An option is unknown, out of range or in conflict with another."""

    code, status = "invalid_option", 422


class InvalidTable(GainwoodError):
    """The body cannot be read as a table."""

    code, status = "invalid_table", 422


class AmbiguousTable(GainwoodError):
    """The table can be read in more than one way; an option settles it."""

    code, status = "ambiguous_table", 422


class InvalidValue(GainwoodError):
    """A cell does not fit its column."""

    code, status = "invalid_value", 422


class UnknownColumn(GainwoodError):
    """An option names a column that the table does not have."""

    code, status = "unknown_column", 422


class AbsentColumn(GainwoodError):
    """A row lacks a column that the tree needs."""

    code, status = "absent_column", 422


class UncertainValue(GainwoodError):
    """Under `strict`, a row has a missing, unseen or out-of-range value on its path."""

    code, status = "uncertain_value", 422


class NoAnswer(GainwoodError):
    """An imported tree has no answer for a row, since its source has none or needs a surrogate split."""

    code, status = "no_answer", 422


class TooLarge(GainwoodError):
    """The request, the table or the reply is past a limit."""

    code, status = "too_large", 413


class TreeTooLarge(GainwoodError):
    """The tree grew past `max_nodes`."""

    code, status = "tree_too_large", 422


class InvalidTree(GainwoodError):
    """An imported tree is not a well-formed tree."""

    code, status = "invalid_tree", 422


class NotExpressible(GainwoodError):
    """The format cannot express this tree exactly."""

    code, status = "not_expressible", 422


class NeedsOneTree(GainwoodError):
    """The request has a meaning only for a single tree, and this is a forest."""

    code, status = "needs_one_tree", 422


class DamagedData(GainwoodError):
    """A stored tree or dataset fails its checksum or its validation."""

    code, status = "damaged_data", 500


class NewerFormat(GainwoodError):
    """The data was written by a newer Gainwood."""

    code, status = "newer_format", 409


class MalformedRequest(GainwoodError):
    """The body or a header breaks the rules of its format."""

    code, status = "malformed_request", 400


class Unauthorized(GainwoodError):
    """The service has keys, and the request has none of them."""

    code, status = "unauthorized", 401


class Forbidden(GainwoodError):
    """The key may not do this, or the request comes from another site or names another host."""

    code, status = "forbidden", 403


class NotFound(GainwoodError):
    """There is no such tree, dataset, source, alias, key or route."""

    code, status = "not_found", 404


class MethodNotAllowed(GainwoodError):
    """The route does not take this method."""

    code, status = "method_not_allowed", 405


class UploadStalled(GainwoodError):
    """The body stopped arriving."""

    code, status = "upload_stalled", 408


class TreeNotReady(GainwoodError):
    """The tree is still queued or training."""

    code, status = "tree_not_ready", 409


class TreeFailed(GainwoodError):
    """The tree's training failed."""

    code, status = "tree_failed", 409


class TreeInUse(GainwoodError):
    """An alias points at the tree or once did, or has recorded decisions of it."""

    code, status = "tree_in_use", 409


class DatasetInUse(GainwoodError):
    """A training still needs the dataset, or it is an alias's gate."""

    code, status = "dataset_in_use", 409


class SourceChanged(GainwoodError):
    """A file of a source has been changed, replaced or removed since its dataset was registered."""

    code, status = "source_changed", 409


class IncompatibleTree(GainwoodError):
    """Moving the alias to this tree would break the alias's callers."""

    code, status = "incompatible_tree", 409


class UnprovedRule(GainwoodError):
    """The tree breaks one of the alias's rules, or cannot be proved to keep it."""

    code, status = "unproved_rule", 409


class GateFailed(GainwoodError):
    """On the dataset of the alias's gate, the tree scores worse than the present one or cannot be scored."""

    code, status = "gate_failed", 409


class TooManyAliases(GainwoodError):
    """There are `max_aliases` aliases already."""

    code, status = "too_many_aliases", 409


class KeyExists(GainwoodError):
    """There is a key of that name already."""

    code, status = "key_exists", 409


class PreconditionFailed(GainwoodError):
    """The alias is not as `If-Match` or `If-None-Match` expects."""

    code, status = "precondition_failed", 412


class IdempotencyKeyReused(GainwoodError):
    """The `Idempotency-Key` was used for a different request."""

    code, status = "idempotency_key_reused", 422


class NotEnoughMemory(GainwoodError):
    """The work needs, or took, more memory than it may have."""

    code, status = "not_enough_memory", 422


class TimedOut(GainwoodError):
    """The work ran past its time limit and was stopped."""

    code, status = "timed_out", 422


class QueueFull(GainwoodError):
    """`max_queued_trainings` trainings are unfinished."""

    code, status = "queue_full", 429


class Busy(GainwoodError):
    """The process holds as many large requests as it may."""

    code, status = "busy", 429


class Crashed(GainwoodError):
    """The process that did the work died, each time it was tried."""

    code, status = "crashed", 500


class DatabaseUnavailable(GainwoodError):
    """The database is down, locked or out of space."""

    code, status = "database_unavailable", 503


class DiskFull(GainwoodError):
    """There is no room in `data_dir` for a large request or reply, or in `scratch_dir` for a training."""

    code, status = "disk_full", 503


class SourceUnavailable(GainwoodError):
    """The folder or bucket of sources cannot be read."""

    code, status = "source_unavailable", 503


class ClusterUnavailable(GainwoodError):
    """The Dask cluster cannot be reached, or its workers cannot do the training."""

    code, status = "cluster_unavailable", 503


class NotReady(GainwoodError):
    """The service is still starting, or is stopping."""

    code, status = "not_ready", 503


@dataclass(frozen=True)
class Notice:
    """A warning: the request succeeded, and there is something that its sender should know."""

    code: str
    detail: str
    column: str | None = None
    rows: list[int] | None = None  # The first few, counted from 0.
    row_count: int | None = None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append that offers a known name, if this one is a slip for it or a longer or shorter form of it."""
    likeness = {other: _likeness(name, other) for other in known}
    nearest = max(likeness, key=likeness.__getitem__, default="")
    return f" Did you mean '{nearest}'?" if likeness.get(nearest, 0) >= _NEAR else ""


def _likeness(one: str, other: str) -> float:
    """From 0 to 1. Case and punctuation do not count."""
    words = [re.findall(r"[^\W_]+", name[:100].casefold()) for name in (one, other)]
    short, long = sorted(map("".join, words), key=len)
    if 2 * len(short) < len(long) or not short:
        return 0.0
    slips = [at for at, pair in enumerate(zip(short, long, strict=False)) if pair[0] != pair[1]]
    is_typo = len(short) == len(long) > 2 and (
        (len(slips) == 1 and len(short) > 3)
        or (len(slips) == 2 and slips[1] == slips[0] + 1 and sorted(short) == sorted(long))
    )
    is_part = len(short) > 2 and (long.startswith(short) or any(short in each for each in words if len(each) > 1))
    matcher = SequenceMatcher(None, short, long)
    ratio = matcher.ratio() if matcher.quick_ratio() >= _NEAR else 0.0
    return max(ratio, _NEAR) if is_typo or is_part else ratio


def unexpected() -> GainwoodError:
    """What a sender is told of a fault of ours. The fault's own message stays inside: it may quote anything."""
    return GainwoodError("Gainwood met an unexpected error. The service's log says where.")
