"""Reads JSON Lines, JSON, CSV and TSV files as people save them."""

import csv
import itertools
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TextIO

from hemm_core.data.sample import Row
from hemm_core.errors import InputError

MAX_ROW_CHARACTERS = 16_000_000
MAX_JSON_BYTES = 1 << 30
_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 30
_HEADER_CHARACTERS = 200_000
_QUOTED = re.compile(r'"[^"]*+"')
_LITERAL_CELL = re.compile(r'(?<![^\t])"[^"\t]++"[^"\t\r\n][^\t\r\n]*')


def column_key(name: str) -> str:
    """The form in which column names are compared: `Question Type` is `question_type`."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def read_rows(path: Path, expected: Collection[str] = (), *, records: str | None = None) -> Iterator[Row]:
    """Yield the rows of a UTF-8 JSON Lines, JSON, CSV or TSV file, or raise `InputError` with the line.

    In a table, the separator and the header are those that show most of the `expected` columns, so that a title
    may stand above; empty rows are passed over. A name that is an expected one in another case gets the expected
    spelling. `records` is the key of the list in a JSON object that has several.
    """
    spelling = {column_key(name): name for name in expected}
    suffix = path.suffix.lower()
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            if suffix == ".json":
                found = _json(file, path, records)
            elif suffix in (".jsonl", ".ndjson"):
                found = _json_lines(file, path)
            else:
                found = _table(file, path, spelling)
            keys: tuple[str, ...] = ()
            names: list[str] = []
            folder = path.absolute().parent
            for origin, values in found:
                if not isinstance(values, dict):
                    raise InputError(f'{origin}: expected an object with named fields, as in {{"id": …}}.')
                if tuple(values) != keys:
                    keys, names = tuple(values), [spelling.get(column_key(key), key.strip()) for key in values]
                    _refuse_repeats(names, origin)
                if values:
                    yield Row(dict(zip(names, values.values(), strict=True)), origin, folder)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, 'CSV UTF-8').") from None
    except MemoryError:
        hint = " Save it as JSON Lines, which is read a row at a time." if suffix == ".json" else ""
        raise InputError(f"{path} does not fit in memory.{hint}") from None


def _refuse_repeats(names: list[str], origin: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{origin}: the column '{name}' appears twice.")
        seen.add(name)


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise InputError(f"{path}, line {number}: longer than the limit of {MAX_ROW_CHARACTERS:,} characters.")
        yield line


class _RepeatedKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Python keeps the last value of a repeated key, which would lose an answer or a whole record."""
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value is not found[key] and value != found[key]:
                raise _RepeatedKey(key)
    return found


_decoder = json.JSONDecoder(object_pairs_hook=_object)


def _parse(text: str, path: Path, line: int | None = None) -> Any:
    try:
        return _decoder.decode(text)
    except _RepeatedKey as error:
        place = f"{path}, line {line}" if line else path
        raise InputError(f"{place}: the key '{error}' appears twice in one object.") from None
    except json.JSONDecodeError as error:
        hint = " If it has one object a line, name it .jsonl." if line is None and error.msg == "Extra data" else ""
        if line == 1 and text.strip() in ("[", "{"):
            hint = " If the file is one JSON document, name it .json."
        before, after = text[max(0, error.pos - 200) : error.pos].rstrip(), text[error.pos : error.pos + 200]
        if after.startswith(("#", "//", "/*", "```")):
            hint = " Remove the comment or the code fence."
        elif (before[-1:] + after.lstrip()[:1]) in (",]", ",}") or re.match(r",\s*([]}]|$)", after):
            hint = " Remove the last comma."
        place = f"{path}, line {line or error.lineno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}, column {error.colno}).{hint}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}, line {line or 1}: nested too deeply, or holds too long a number.") from None


def _json_lines(file: TextIO, path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(_lines(file, path), 1):
        if line.strip():
            yield f"{path}, line {number}", _parse(line, path, number)


def _json(file: TextIO, path: Path, records: str | None) -> Iterator[tuple[str, Any]]:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is past the limit of 1 GB for JSON. Save it as JSON Lines, which has no limit.")
    text = file.read()
    document = _parse(text, path) if text and not text.isspace() else []
    del text
    if isinstance(document, dict):
        lists = [key for key, it in document.items() if isinstance(it, list) and it and isinstance(it[0], dict)]
        if records is not None:
            if not isinstance(document := document.get(records), list):
                raise InputError(f"{path} has no list named '{records}'.")
        elif len(lists) > 1:
            raise InputError(f"{path} holds several lists ({', '.join(lists)}). Choose one with `records` in a task.")
        elif lists:
            document = document[lists[0]]
        elif all(isinstance(it, dict) for it in document.values()):
            document = [it if it.keys() & {"id", "Id", "ID"} else {"id": key, **it} for key, it in document.items()]
        else:
            document = [document]
    if not isinstance(document, list):
        raise InputError(f"{path}: expected a list of objects.")
    for number, record in enumerate(document, 1):
        yield f"{path}, record {number}", record


def _table(file: TextIO, path: Path, expected: Collection[str]) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    lines = _lines(file, path)
    top: list[str] = []
    while len(top) < _HEADER_WITHIN and sum(map(len, top)) < MAX_ROW_CHARACTERS and (text := next(lines, "")):
        top.append(text)
    skipped, separator = _find_header(top, expected)
    line, size = skipped + 1, 0

    def counted(text: str) -> str:
        """A row runs over as many lines as its quoted cells have."""
        nonlocal size
        if (size := size + len(text)) > MAX_ROW_CHARACTERS:
            limit = f"the limit of {MAX_ROW_CHARACTERS:,} characters"
            raise InputError(f"{path}, line {line}: the row is longer than {limit}. Is a double quote left open?")
        return text

    body: Iterator[str] = map(counted, itertools.chain(top[skipped:], lines))
    if separator == "\t":
        body = map(_quote_literal_cells, body)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    header: list[str] = []
    try:
        for cells in reader:
            origin, line, size = f"{path}, line {line}", skipped + reader.line_num + 1, 0
            cells = [cell.replace("\r\n", "\n").strip() for cell in cells]
            if separator == "\t" and any("\n" in cell and "\t" in cell for cell in cells):
                raise InputError(f"{origin}: a cell opens with a double quote, and runs on over the next rows.")
            if not any(cells) or cells == header:
                continue
            if not header:
                header = cells
                _refuse_repeats([name for name in header if name], origin)
                width = max(index for index, name in enumerate(header) if name) + 1
            elif any(cells[len(header) :]) or len(cells) < width:
                mend = f"Put a cell that holds {separator!r} in double quotes"
                mend = mend if len(cells) > width else f"End the row with a {separator!r} for each empty cell"
                raise InputError(f"{origin}: {len(cells)} cells under a header of {width}. {mend}.")
            else:
                yield origin, {name: cell for name, cell in zip(header, cells, strict=False) if name}
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Is a double quote left open?") from None


def _quote_literal_cells(line: str) -> str:
    """TSV is often written without quoting: a cell such as `"Stop" means what?` keeps its quotation marks."""
    return _LITERAL_CELL.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', line) if '"' in line else line


def _find_header(top: list[str], expected: Collection[str]) -> tuple[int, str]:
    """Return the index of the header's line and its separator: most expected names, then most cells, then first."""

    def merit(candidate: tuple[int, str]) -> tuple[int, int]:
        line, separator = top[candidate[0]][:_HEADER_CHARACTERS], candidate[1]
        cells = [
            column_key(cell.strip().strip('"'))
            for cell in _QUOTED.sub(lambda it: it[0].replace(separator, " "), line).split(separator)
        ]
        known = len({cell for cell in cells if cell in expected and len(cell) > 1})
        return known, 0 if line.lower().lstrip('"').startswith("sep=") else min(sum(map(bool, cells)), 2)

    return max(itertools.product(range(len(top)), _SEPARATORS), key=merit, default=(0, ","))
