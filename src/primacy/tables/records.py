"""JSON records, as jsPsych and JATOS save them: a list of objects, or such values in a row."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from primacy.errors import InputError
from primacy.tables import limits
from primacy.tables.delimited import as_utf8
from primacy.tables.grid import clean, distinct_names
from primacy.tables.table import EmptyTable, Table
from primacy.tables.typed import numbered
from primacy.tables.wanted import Wanted

_GAP = re.compile(r"(?:\s|(?:#|//)[^\r\n]*)*+")  # Space and comment lines, around whole values.
_START = re.compile(
    rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?" + _GAP.pattern.encode() + rb'(\[\s*[{\]]|\{\s*["}])'
)


def is_json(content: bytes) -> bool:
    return bool(_START.match(content[:1000].replace(b"\0", b"")))


def read_records(content: bytes, name: str, wanted: Wanted) -> Table:
    """A nested value stays as JSON text. A key that a record lacks is an empty cell."""
    if len(content) > limits.MAX_JSON_BYTES:
        limit = f"{limits.MAX_JSON_BYTES / 1e6:,.0f} MB"
        raise InputError(f"{name} holds over {limit}, the limit for JSON. Save it as CSV.")
    content, encoding = as_utf8(content, name, wanted.encoding)
    records = list(_records(content.decode("utf-8-sig"), name))
    keys = list(dict.fromkeys(key for record in records for key in record))
    limits.check_shape(name, len(records), len(keys))
    if not keys:
        raise EmptyTable(f"{name} is empty.")
    columns = (pd.Series([_text(r.get(key, "")) for r in records], dtype="str") for key in keys)
    cells = pd.DataFrame(dict(zip(distinct_names(keys), map(clean, columns), strict=True)))
    return numbered(cells, name, "record", encoding)


def _records(text: str, name: str) -> Iterator[dict[str, Any]]:
    decoder, position = json.JSONDecoder(), 0
    while (position := _GAP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not valid JSON ({error}). Save it again.") from error
        if isinstance(value, dict) and value.keys() == {"trials"}:  # jsPsych's data collection.
            value = value["trials"]
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise InputError(f"{name} is not a list of JSON objects. Save the table as CSV.")
            yield record


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair.
