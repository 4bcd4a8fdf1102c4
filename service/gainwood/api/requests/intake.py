"""How every route takes its options and its table: a JSON object, a file as the body, a form, or `dataset`."""

import hashlib
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Generic
from urllib.parse import parse_qsl

import msgspec
import sqlalchemy as sa
from pydantic import BaseModel
from starlette.types import Receive, Scope

from gainwood.api.http.permissions import require_options
from gainwood.api.requests.bodies import MOST_OPTION_BYTES, Spool, receive_into
from gainwood.api.requests.options import Options, parse_options
from gainwood.api.requests.sources import GZIP_MAGIC, OBJECT_START, Source, open_envelope
from gainwood.api.service import Service
from gainwood.errors import Forbidden, InvalidOption, InvalidTable, MalformedRequest
from gainwood.store import datasets, resources
from gainwood.store.database import Row
from gainwood.store.keys import Caller
from gainwood.store.resources import Retry
from gainwood.tables.encode.arrow import STREAM_START, is_compressed
from gainwood.tables.formats.arrow import ARROW_FILE_MAGIC
from gainwood.tables.options import ReadOptions

_INLINE_FILE_BYTES = 32 * 2**10  # Of formats that are slower to read than JSON and Arrow.
_JSON_START = re.compile(rb"\s*[\[{]")
_ENCODED_FORM = re.compile(rb"(?:\w+=[^&\s]*&)*(?:dataset=ds_\w+|decisions=[\w.%-]+|source=[^&\s,;]+)(?:&\w+=[^&\s]*)*")
_IN_PLACE_OF_A_TABLE = ("decisions", "source")
_IDEMPOTENCY_KEY = re.compile(rb"[ -~]{1,255}")
_MOST_FIELDS = 20_000


@dataclass(frozen=True)
class TableRequest(Generic[Options]):
    options: Options
    source: Source
    small: bool  # Whether to read it in the serving process.
    retry: Retry | None
    caller: Caller
    created_before: Row | None  # By the first try of this request. The source is then empty.
    file_name: str | None


@asynccontextmanager
async def take_table(
    service: Service, scope: Scope, receive: Receive, model: type[Options], *, creates: sa.Table | None = None
) -> AsyncIterator[TableRequest[Options]]:
    """A body on disk stays there until the block ends."""
    headers, settings = dict(scope["headers"]), service.settings
    fields, key = _parse_fields(scope["query_string"]), _idempotency_key(headers)
    with ExitStack() as cleanup:
        limit, setting = settings.max_file_bytes, "max_file_bytes"
        if headers.get(b"content-type", b"").startswith(b"application/json"):
            limit, setting = min((limit, setting), (settings.max_json_bytes, "max_json_bytes"))
        advice = f"Send a smaller table, or raise the setting {setting}."
        spool = Spool(service.offload, cleanup, limit, advice, digested=key is not None)
        fields += await receive_into(spool, receive, headers)
        body = await spool.content()
        small, has_table = isinstance(body, bytes) and _is_small(body), spool.size > 0
        document: dict[str, Any] = {}
        if OBJECT_START.match(spool.head) or spool.head.startswith(GZIP_MAGIC):
            # A single line of JSON Lines is an object too, and comes with its options elsewhere.
            signs = ["dataset", *({"decisions"} & model.model_fields.keys())] if fields else list(model.model_fields)
            if envelope := await service.offload.run(open_envelope, body, signs, small=small):
                document, has_table = envelope.options, envelope.has_rows
        elif isinstance(body, bytes) and body[:1].isalpha() and _ENCODED_FORM.fullmatch(body):
            fields, has_table = fields + _parse_fields(body), False
        options = parse_options(model, fields, document)
        await require_options(service, scope["caller"], options)
        retry = _retry(key, scope, options, spool.digest.digest() if spool.digest and has_table else b"")
        earlier = await service.query(resources.replay, creates, retry) if retry and creates is not None else None
        # A retry needs no table, and its dataset may be gone by now.
        source = b"" if earlier else await _source(service, scope, options, body if has_table else None)
        yield TableRequest(options, source, small and has_table, retry, scope["caller"], earlier, spool.file_name)


async def take_options(
    service: Service, scope: Scope, receive: Receive, model: type[Options]
) -> tuple[Options, Retry | None]:
    """For a route without a table: options from the query, and from a JSON object or a form."""
    headers = dict(scope["headers"])
    fields, key = _parse_fields(scope["query_string"]), _idempotency_key(headers)
    with ExitStack() as cleanup:
        spool = Spool(service.offload, cleanup, MOST_OPTION_BYTES, "This route takes only options.", digested=False)
        fields += await receive_into(spool, receive, headers)
        body = await spool.content()
    assert isinstance(body, bytes)  # The limit keeps it off the disk.
    document: dict[str, Any] = {}
    if re.match(rb"\w+=", body):
        fields += _parse_fields(body)
    elif body:
        try:
            document = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any])
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise MalformedRequest(f"The body must be a JSON object of options: {error}.") from None
    options = parse_options(model, fields, document)
    await require_options(service, scope["caller"], options)
    return options, _retry(key, scope, options, b"")


def _is_small(body: bytes) -> bool:
    if body.startswith((STREAM_START, ARROW_FILE_MAGIC)):
        return not is_compressed(body)
    return len(body) <= _INLINE_FILE_BYTES or bool(_JSON_START.match(body))


async def _source(service: Service, scope: Scope, options: BaseModel, body: Source | None) -> Source:
    dataset = getattr(options, "dataset", None)
    for name in _IN_PLACE_OF_A_TABLE:
        if getattr(options, name, None) is not None:
            if body is not None:
                raise InvalidOption(f"The request has both a table and `{name}`. Send one of them.", option=name)
            return b""
    if dataset is None:
        if body is None:
            stored = ", or name a stored `dataset`" if hasattr(options, "dataset") else ""
            raise InvalidTable(
                f"The request has no table. Send `rows` in JSON, a file as the body or as `file`{stored}."
            )
        return body
    if body is not None:
        raise InvalidOption("The request has both a table and `dataset`. Send one of them.", option="dataset")
    if not scope["caller"].may_read_training_data:
        raise Forbidden("This key may not read stored datasets. Send the rows, or a key that may train.")
    row = await service.query(datasets.get, dataset)
    typed = {(column["type"], column["name"]) for column in row.details["columns"]}
    for name in ReadOptions.model_fields.keys() & options.model_fields_set:
        if name not in ("categorical", "numeric") or not {(name, each) for each in getattr(options, name)} <= typed:
            detail = f"`{name}` says how to read a table, and a dataset has been read already. Store it again with it."
            raise InvalidOption(detail, option=name)
    return row


def _parse_fields(encoded: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise MalformedRequest("The query is not UTF-8, or has too many fields. Percent-encode it as UTF-8.") from None


def _idempotency_key(headers: Mapping[bytes, bytes]) -> str | None:
    key = headers.get(b"idempotency-key")
    if key and not _IDEMPOTENCY_KEY.fullmatch(key):
        raise MalformedRequest("An Idempotency-Key has 1 to 255 ASCII characters. Send a UUID, for one.")
    return key.decode() if key else None


def _retry(key: str | None, scope: Scope, options: BaseModel, body_digest: bytes) -> Retry | None:
    if key is None:
        return None
    request = msgspec.json.encode([scope["path"], options.model_dump(exclude={"wait"}, exclude_defaults=True)])
    return Retry(key, hashlib.sha256(request + body_digest).hexdigest())
