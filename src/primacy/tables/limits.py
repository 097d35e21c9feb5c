"""How large a table may be. Every reader checks before it allocates."""

from primacy.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_JSON_BYTES = 250_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
# Real tables shrink 5 to 50 times. Small files may shrink as much as they like.
MAX_EXPANSION = 300
_SMALL_BYTES = 50_000_000

_REMEDY = "Leave out the rows or columns that you do not need."


def check_bytes(name: str, unpacked: int, packed: int | None = None) -> None:
    """Refuse a file that is too large, or that unpacks like a decompression bomb."""
    if packed is not None and unpacked > max(_SMALL_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit for a "
            "compressed file. If you trust it, save it as plain CSV."
        )
    if unpacked > MAX_BYTES:
        raise InputError(f"{name} holds over {MAX_BYTES / 1e6:,.0f} MB, the limit. {_REMEDY}")


def check_shape(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns, the limit. {_REMEDY}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{name} has over {MAX_CELLS:,} cells, the limit. {_REMEDY}")
