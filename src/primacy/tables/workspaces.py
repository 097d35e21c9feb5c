"""The files of MATLAB, R and SPSS. Nothing in them is run."""

import io
import re
import tempfile
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from primacy.errors import InputError, unknown_name
from primacy.tables import limits
from primacy.tables.nested import AXES, tables_in_struct
from primacy.tables.table import Table
from primacy.tables.typed import read_frame
from primacy.tables.wanted import Wanted, unnamed_among

SUFFIXES = frozenset({".mat", ".rds", ".rdata", ".rda", ".sav", ".zsav"})

_MATLAB = re.compile(rb"MATLAB [57]\.[03] MAT-file")
_R = re.compile(
    rb"(RD[XAB][23]\r?\n)?(X\n\0\0\0[\x02\x03]|B\n[\x02\x03]\0\0\0|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n)"
)
_SPSS = re.compile(rb"\$FL[23]@\(#\)")
_LOOSE = "workspace"  # The table that a file's loose vectors make.


def is_workspace(content: bytes) -> bool:
    return any(signature.match(content) for signature in (_MATLAB, _R, _SPSS))


def read_workspace(content: bytes, name: str, variable: str | None, wanted: Wanted) -> Table:
    """The table that `variable` names, or else the only one that fits `wanted`."""
    if _SPSS.match(content):
        return read_frame(_spss(content, name, wanted.encoding), name)
    with warnings.catch_warnings(action="ignore"):  # They concern classes that hold no table.
        variables = _matlab(content, name) if _MATLAB.match(content) else _r(content, name, wanted)
    key = wanted.key or _nothing
    found = tables_in_struct(variables, key, wanted.identifier or _nothing)
    tables = {path[1:] or _LOOSE: each for path, each in found.items() if each.shape[1] > 1}
    if not tables:
        raise InputError(
            f"{name} holds no data frame, matrix or struct of columns. MATLAB's own tables and "
            "strings cannot be read: save them with writetable, or after table2struct and char."
        )
    if variable and variable not in tables:
        raise InputError(f"{name}: {unknown_name('variable', variable, tables)}")
    chosen = variable or _fitting(tables, name, wanted)
    table = read_frame(_with_gaps_kept(tables[chosen]), name)
    if len(tables) == 1 or variable:
        return table
    return replace(table, notes=(f"{name}: read the variable {chosen!r}.", *table.notes))


def _with_gaps_kept(frame: pd.DataFrame) -> pd.DataFrame:
    """In an array, a row of NaN is a missed trial, unless it pads the end. Numbers keep it."""
    filled = frame.notna().any(axis=1).to_numpy()
    end = len(filled) - int(filled[::-1].argmax())
    return frame if filled[:end].all() else frame[:end].assign(**{AXES[0]: np.arange(end) + 1})


def _nothing(name: str) -> bool:
    return False


def _fitting(tables: dict[str, pd.DataFrame], name: str, wanted: Wanted) -> str:
    def fits(columns: list[str]) -> bool:
        if wanted.header:
            return wanted.key is not None and any(map(wanted.key, columns))
        return (width := len(unnamed_among(columns))) > 0 and wanted.width in (None, width)

    first, *others = [n for n, each in tables.items() if fits(list(each.columns))] or tables
    if others:
        shown = (f"{n} ({len(tables[n]):,} × {tables[n].shape[1]})" for n in (first, *others[:20]))
        raise InputError(
            f"{name} has several variables that could be the table: {', '.join(shown)}. Choose "
            f"one, as in '{name}#{first}'."
        )
    return first


def _matlab(content: bytes, name: str) -> dict[str, Any]:
    import pymatreader

    with tempfile.TemporaryDirectory() as folder:  # The library opens only paths.
        path = Path(folder, "data.mat")
        path.write_bytes(content)
        with suppress(TypeError):  # MATLAB's strings and tables do not state their size.
            sizes = [np.prod(shape, dtype=float) for _, shape, _ in pymatreader.whosmat(path)]
            limits.check_shape(name, int(sum(sizes)), 1)
        variables = pymatreader.read_mat(path)
    return {n: each for n, each in sorted(variables.items()) if not n.startswith(("__", "#"))}


def _r(content: bytes, name: str, wanted: Wanted) -> dict[str, Any]:
    import rdata

    def checked(expand: Any, state: Any) -> Any:  # R stores 1:1e10 as three numbers.
        limits.check_shape(name, int(state.value[0]), 1)
        return expand(state)

    expanders = {
        kind: partial(checked, expand) if kind.startswith(b"compact") else expand
        for kind, expand in rdata.parser.DEFAULT_ALTREP_MAP.items()
    }
    several = content.startswith(b"RD")
    try:
        parsed = rdata.parser.parse_data(
            content,
            extension=".rda" if several else ".rds",
            altrep_constructor_dict=expanders,
        )
        value = _plain(rdata.conversion.convert(parsed, default_encoding=wanted.encoding or "utf8"))
    except (NotImplementedError, AssertionError) as error:
        raise InputError(
            f"{name} is damaged, or holds an R object that cannot be read ({error}). Save the data "
            "frame alone, with saveRDS."
        ) from error
    return value if several else {"data": value}


def _plain(value: Any) -> Any:
    """R's values in the forms that MATLAB's have."""
    if isinstance(value, dict):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if type(value).__name__ == "DataArray":  # A matrix with names.
        named = value.ndim == 2 and value.dims[1] in value.coords
        return value.to_pandas().rename_axis(index=None) if named else value.to_numpy()
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.filled(value.astype(object), np.nan)
    return (
        np.asarray(value, object) if isinstance(value, pd.api.extensions.ExtensionArray) else value
    )


def _spss(content: bytes, name: str, encoding: str | None) -> pd.DataFrame:
    """Codes stay as stored. The value labels of `group` are in a column `group_label`."""
    import pyreadstat

    try:
        _, about = pyreadstat.read_sav(io.BytesIO(content), metadataonly=True, encoding=encoding)
        width = about.number_columns or 1
        limits.check_shape(name, about.number_rows or 1, width)
        most = limits.MAX_CELLS // width + 1  # A file need not say how many rows it has.
        frame, about = pyreadstat.read_sav(io.BytesIO(content), row_limit=most, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from error
    labels = about.variable_value_labels
    return frame.assign(
        **{
            f"{column}_label": frame[column].map(labels[column]).fillna(frame[column])
            for column in labels
            if f"{column}_label" not in frame
        }
    )
