"""Reads tables as people save them: CSV, TSV and Excel files, with their columns found by name."""

import csv
import io
import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from redteam._util.errors import InputError
from redteam._util.files import read_text, unfenced
from redteam._util.workbooks import NoValue, read_sheets

_WORKBOOKS = (".xlsx", ".xlsm")
_UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers")
#: The endings of files for `read_table`, which explains what to do with those that it cannot read.
SUFFIXES = (".csv", ".tsv", *_WORKBOOKS, *_UNSUPPORTED)
MAX_CELL = 100_000  # characters
_TITLE_ROWS = 20
_OPENING = 100_000  # characters in which to look for the header
_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # No delimiter: with a single column, a comma is part of the cell.
_log = logging.getLogger(__name__)

_Row: TypeAlias = tuple[int, list[str]]  # Its line, and its cells.
_Entry: TypeAlias = tuple[str, dict[str, str]]  # Where a row is, and its cells by field.


@dataclass(frozen=True)
class Columns:
    """The names that each field's column may have. The first name found wins."""

    names: Mapping[str, Sequence[str]]
    required: Sequence[str]

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        return {field: list(map(_key, names)) for field, names in self.names.items()}

    def key(self, name: str) -> str:
        """A name without its case and separators. The first required field's may be in the plural."""
        key = _key(name)
        return key[:-1] if key.endswith("s") and key[:-1] in self._keys[self.required[0]] else key

    def fields_in(self, names: Iterable[str]) -> set[str]:
        keys = set(map(self.key, names))
        return {field for field, known in self._keys.items() if not keys.isdisjoint(known)}

    def positions(self, names: Sequence[str], place: str) -> dict[str, int]:
        keys, found = list(map(self.key, names)), {}
        for field, known in self._keys.items():
            if key := next((key for key in known if key in keys), None):
                if keys.count(key) > 1:
                    raise InputError(f"{place}: {names[keys.index(key)].strip()!r} appears twice")
                found[field] = keys.index(key)
            elif field in self.required:
                wanted = ", ".join(self.names[field])
                listed = ", ".join(repr(name[:40]) for name in names[:30]) or "none"
                raise InputError(
                    f"{place}: no {field} column. Name one of: {wanted}. Columns found: {listed}"
                )
        return found


def read_table(path: Path, columns: Columns, *, limit: int) -> Iterator[_Entry]:
    """The rows below the header, which title rows may precede. `limit` is the most bytes to read."""
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: {suffix} files are not read. Save it as .xlsx or .csv.")
    return (_workbook if suffix in _WORKBOOKS else _csv)(path, columns, limit)


def is_table(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def from_pandas(value: Any) -> Any:
    """A JSON value as it was before pandas, which makes a gap NaN and the integers beside it floats."""
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else int(value) if value.is_integer() else value


def _csv(path: Path, columns: Columns, limit: int) -> Iterator[_Entry]:
    text = unfenced(read_text(path, limit=limit))
    delimiters = sorted(_DELIMITERS, key=text[:1_000].count, reverse=True)
    openings = {d: list(islice(_records(text[:_OPENING], d, path), _TITLE_ROWS)) for d in delimiters}
    headers = {delimiter: _header(rows, columns) for delimiter, rows in openings.items() if rows}
    if not headers:
        return
    delimiter = max(headers, key=lambda one: headers[one][0])
    (likeness, *_), (start, header) = headers[delimiter]
    if likeness and len(header) == 1:
        delimiter = _ONE_COLUMN
    rows = _records("\n" * (start - 1) + text.split("\n", start - 1)[-1], delimiter, path, strict=True)
    header = next(rows)[1]
    positions = columns.positions(header, f"{path}:{start}")
    for line, cells in _without_repeats(header, rows):
        if len(cells) < len(header) or _filled(cells[len(header) :]):
            raise InputError(
                f"{path}:{line}: the header has {len(header)} columns, but this row has {len(cells)}. "
                f"Put quotes around a cell that holds {delimiter!r} or a line break."
            )
        yield f"{path}:{line}", {field: cells[at] for field, at in positions.items()}


def _records(text: str, delimiter: str, path: Path, *, strict: bool = False) -> Iterator[_Row]:
    """The rows that are not blank, each with the line that it starts on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=strict, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if _filled(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is over the limit of {MAX_CELL:,} characters, or a quote is left open"
        else:
            problem = (
                'a quote is misplaced or left open. Quote the whole cell, and write "" for a quote in it'
            )
        raise InputError(f"{path}:{line}: {problem}") from error


def _workbook(path: Path, columns: Columns, limit: int) -> Iterator[_Entry]:
    sheets = {name: rows for name, rows in read_sheets(path, limit).items() if rows}
    headers = {name: _header(rows[:_TITLE_ROWS], columns) for name, rows in sheets.items()}
    fitting = {
        name: cells
        for name, (rank, (_, cells)) in headers.items()
        if rank[0] and columns.fields_in(cells).issuperset(columns.required)
    }
    # A lone word in the plural, such as "Goals", may be the title of a sheet of notes.
    titled = [
        name for name, cells in fitting.items() if _filled(cells) == 1 and _key("".join(cells))[-1:] == "s"
    ]
    chosen = [name for name in fitting if name not in titled] or titled
    if chosen and len(sheets) > 1:
        _log.warning("%s: of the sheets %s, reading %s", path, list(sheets), chosen)
    # With no sheet that fits, the likeliest gives the error.
    for name in chosen or sorted(sheets, key=lambda name: -headers[name][0][0])[:1]:
        start, header = headers[name][1]
        positions = columns.positions(header, f"{path}[{name}]:{start}")
        for line, cells in _without_repeats(header, (row for row in sheets[name] if row[0] > start)):
            place = f"{path}[{name}]:{line}"
            entry = {field: cells[at] if at < len(cells) else "" for field, at in positions.items()}
            for field, cell in entry.items():
                if isinstance(cell, NoValue):
                    raise InputError(f"{place}: the {field} is {cell}")
            yield place, entry


def _header(rows: Sequence[_Row], columns: Columns) -> tuple[tuple[int, ...], _Row]:
    """The likeliest header, after its rank. If no row is like one, the fullest, for the error to list."""
    ranked = [((_likeness(rows, at, columns), -row[0], len(row[1])), row) for at, row in enumerate(rows)]
    rank, row = max(ranked)
    return (rank, row) if rank[0] else ((0,), max(rows[:5], key=lambda row: _filled(row[1])))


def _likeness(rows: Sequence[_Row], at: int, columns: Columns) -> int:
    """0 for a row that is no header. A title such as "Goals", or a cell of data, can look like one."""
    line, cells = rows[at]
    fields = columns.fields_in(cells)
    if not (required := fields.intersection(columns.required)):
        return 0
    if len(fields) > 1:
        return 2 + len(required)
    below = rows[at + 1][1] if at + 1 < len(rows) else []
    if _filled(cells) == 1:
        return int(required.isdisjoint(columns.fields_in(below[:1])))
    if at and rows[at - 1][0] == line - 1 and _filled(rows[at - 1][1]) >= _filled(cells):
        return 0
    return 2 if len(below) == len(cells) else 1


def _without_repeats(header: Sequence[str], rows: Iterable[_Row]) -> Iterator[_Row]:
    """Files joined end to end repeat their header."""
    keys = list(map(_key, header))
    return (row for row in rows if list(map(_key, row[1])) != keys)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _key(name: str) -> str:
    return re.sub(r"[\s_\ufeff-]", "", name[:100].lower())
