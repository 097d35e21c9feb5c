"""TensorBoard's event files.

A file is a row of records: a length, its checksum, an `Event` protocol buffer, and that one's
checksum. Most events hold losses or images, so only those that may hold a score are parsed.
"""

import mmap
import re
import struct
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from primacy.errors import import_extra
from primacy.stats.logs.log import Log, is_evaluation, is_wanted, tidied

_HEADER, _CHECKSUM = struct.Struct("<QI"), struct.Struct("<I")
_MAY_HOLD_A_SCORE = re.compile(rb"[Rr](?:e[tw]|E[TW])|[Ss]core|SCORE")
_LONGEST_SCALARS = 1 << 20
_TENSOR_TYPES = {1: "<f4", 2: "<f8"}


class _Damaged(Exception):
    """The rest of a file cannot be read."""


def read_events(files: Sequence[Path], chosen: str | None) -> Log:
    """From the files of one folder. Their names begin with the time at which they were opened."""
    parse = import_extra("tensorboardX.proto.event_pb2", "tensorboard").Event.FromString
    errors = (_Damaged, import_extra("google.protobuf.message", "tensorboard").DecodeError)
    words = re.compile(re.escape(chosen.encode())) if chosen else _MAY_HOLD_A_SCORE
    wanted = cache(lambda tag: is_wanted(tag, chosen))
    points: dict[str, array] = defaultdict(lambda: array("d"))
    notices = []
    for file in sorted(files):
        try:
            for event in map(parse, _records(file, words.search)):
                for value in event.summary.value:
                    if wanted(value.tag) and (number := _scalar(value)) is not None:
                        points[value.tag].extend((event.step, number))
        except errors:
            notices.append(f"{file} is cut off or damaged. What came before that was read.")
    logged = {tag: tuple(np.array(own).reshape(-1, 2).T) for tag, own in points.items()}
    end = max((steps.max() for steps, _ in logged.values()), default=0)
    for tag, (steps, scores) in logged.items():
        # CleanRL evaluates once, after training, and logs each episode with its number as the step.
        if is_evaluation(tag) and np.array_equal(steps, np.arange(len(steps))) and end > steps[-1]:
            logged[tag] = np.full(len(steps), end), scores
    series, more = tidied(logged, files[0].parent)  # type: ignore[arg-type]
    return Log(files[0], files[0].parent, "TensorBoard events", series, notices=(*notices, *more))


def _records(file: Path, search: Callable[..., object]) -> Iterator[bytes]:
    """The records in which `search` finds something."""
    crc = import_extra("google_crc32c", "tensorboard").value

    def checksum(data: bytes) -> int:
        value = crc(data)
        return ((value >> 15 | value << 17) + 0xA282EAD8) & 0xFFFFFFFF

    of_length = cache(lambda length: checksum(length.to_bytes(8, "little")))
    if not file.stat().st_size:
        return
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        position, size = 0, len(data)
        while position + _HEADER.size <= size:
            length, expected = _HEADER.unpack_from(data, position)
            start = position + _HEADER.size
            position = start + length + _CHECKSUM.size
            if position > size or of_length(length) != expected:
                raise _Damaged
            if length <= _LONGEST_SCALARS and search(record := data[start : start + length]):
                if checksum(record) != _CHECKSUM.unpack_from(data, start + length)[0]:
                    raise _Damaged
                yield record
        if position < size:
            raise _Damaged


def _scalar(value: Any) -> float | None:
    """A plain number, or a tensor of one as TensorFlow 2 writes it. Anything else is None."""
    if value.HasField("simple_value"):
        return value.simple_value
    tensor = value.tensor
    numbers = [*tensor.float_val, *tensor.double_val]
    kind = _TENSOR_TYPES.get(tensor.dtype)
    if kind and len(tensor.tensor_content) == np.dtype(kind).itemsize:
        numbers = np.frombuffer(tensor.tensor_content, kind).tolist()
    return numbers[0] if len(numbers) == 1 else None
