"""Reads the lines of a text file that has no header to go by."""

from collections.abc import Iterator
from pathlib import Path

from hemm_core import InputError

MAX_LINE = 1_000_000


def read_lines(path: Path) -> Iterator[str]:
    """Yield each line of a UTF-8 file with its line feed, or raise `InputError`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters.")
                yield line
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
