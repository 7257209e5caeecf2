"""Turns a row into a sample, by the standard column names and the task's own mapping."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import PIL.Image

from hemm_core.data.image import Image
from hemm_core.data.media import Media
from hemm_core.data.sample import LETTERS, Row, Sample
from hemm_core.data.tables import MAX_ROW_CHARACTERS, column_key
from hemm_core.data.video import Video
from hemm_core.errors import InputError, nearest
from hemm_core.paths import expanded

if TYPE_CHECKING:
    from hemm_core.tasks.templates import Template

_MAX_LEVELS = 50
_TEXTS = ("question", "query", "title", "prediction")
_ANSWERS = ("answer", "answers", "references")
STANDARD = ("id", "image", "images", "video", "target_image", "choices", "language", *_ANSWERS, *_TEXTS)


class Columns:
    """`columns` maps a sample's names to a row's, or to templates; `where` is a condition that a row must meet.

    A column that is mapped to nothing (`null`) is dropped.
    """

    def __init__(self, columns: Mapping[str, str | None], where: str | None) -> None:
        self._renamed = {column_key(to): name for to, name in columns.items() if name and "{" not in name}
        self._dropped = {column_key(to) for to, name in columns.items() if not name}
        self._computed = {
            column_key(to): _template(text, f"column '{to}'") for to, text in columns.items() if text and "{" in text
        }
        if where and where.count("{{") and not re.fullmatch(r"\{\{(?:(?!\{\{).)*\}\}", where.strip(), re.DOTALL):
            raise InputError("The task's `where` is one condition, with no braces: split == 'test' and size != '0'.")
        self._where = _template(where if "{{" in where else f"{{{{ {where} }}}}", "`where`") if where else None
        templates = [*self._computed.values(), *filter(None, [self._where])]
        self.expected = (*STANDARD, *self._renamed.values(), *(name for it in templates for name in sorted(it.names)))
        """The names to look for in a header."""
        self._keys: dict[str, str] = {}

    def sample(self, row: Row, number: int) -> Sample | None:
        """Return the sample, or `None` if `where` leaves the row out. `number` is its id if it has no other."""
        origin = row.origin or f"row {number}"
        keys = self._keys
        values = {keys.get(it) or keys.setdefault(it, column_key(it)): value for it, value in row.values.items()}
        scope = {"row": row.values, **values, **row.values} if self._where or self._computed else {}
        if self._where and not self._where(scope, origin):
            return None
        mapped = {to: template(scope, origin) for to, template in self._computed.items()}
        for to, name in self._renamed.items():
            if column_key(name) not in values:
                hint = nearest(name, row.values) or f" It has: {', '.join(row.values)}."
                raise InputError(f"{origin}: no column '{name}'.{hint}")
            mapped[to] = values[column_key(name)]
        replaced = {name for group in (_ANSWERS, ("image", "images")) if mapped.keys() & group for name in group}
        replaced |= self._dropped | {column_key(name) for name in self._renamed.values()}
        try:
            kept = {name: value for name, value in values.items() if name not in replaced} | mapped
            if _characters(kept.values(), MAX_ROW_CHARACTERS) > MAX_ROW_CHARACTERS:
                raise ValueError(f"longer than the limit of {MAX_ROW_CHARACTERS:,} characters")
            return _sample(kept, row.folder, origin, number)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{origin}: {error}.") from None


def _template(text: str, what: str) -> "Template":
    from hemm_core.tasks.templates import Template

    return Template(text, what, native=True)


def _sample(values: dict[str, Any], folder: Path, origin: str, number: int) -> Sample:
    if "id" in values and not _text(values["id"], "id"):
        raise ValueError("the id is empty")
    name = _text(values.pop("id", number), "id")
    sources = [*_items(values.pop("image", None), "image"), *_items(values.pop("images", None), "images")]
    images = tuple(it if isinstance(it, Image) else Image(_source(it, folder, "image")) for it in sources)
    video = _video(values, folder)
    target = values.pop("target_image", None)
    if not isinstance(target, Image):
        target = None if _is_blank(target) else Image(_source(target, folder, "target_image"))
    choices = _choices(values)
    references = _references(values, choices)
    fields: dict[str, Any] = {key: _text(values.pop(key), key) for key in _TEXTS if values.get(key) is not None}
    tags = {}
    for key, value in values.items():
        if isinstance(value, list | tuple | dict):
            if not _holds_media(value):
                fields[key] = value
        elif _is_blank(value):
            fields[key] = None if key == "prediction" else ""  # so that a template may use an empty column
        elif not _holds_media(value):
            tags[key] = _text(value, key)
    if "language" in tags:
        tags["language"] = tags["language"].lower().replace("_", "-")
    return Sample(
        id=name,
        images=images,
        video=video,
        fields=fields,
        choices=choices,
        references=references,
        target=target,
        tags=tags,
        origin=origin,
    )


def _is_blank(value: Any) -> bool:
    return (
        value is None
        or (isinstance(value, float) and math.isnan(value))
        or (isinstance(value, str) and not value.strip())
    )


def _characters(values: Iterable[Any], most: int, level: int = 0) -> int:
    """The length of all texts, where any other value counts as one. Counting stops once it is past `most`."""
    total = 0
    for value in values:
        if level > _MAX_LEVELS:
            raise ValueError(f"nested more than the limit of {_MAX_LEVELS} levels")
        if isinstance(value, str):
            total += len(value) or 1
        elif isinstance(value, list | tuple | dict):
            total += 1 + _characters(value.values() if isinstance(value, dict) else value, most - total, level + 1)
        else:
            total += 1
        if total > most:
            break
    return total


def _holds_media(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_media, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Media | bytes | PIL.Image.Image)


def _text(value: Any, column: str) -> str:
    if isinstance(value, list | tuple | dict | Media | bytes):
        raise ValueError(f"'{column}' should be text, not a {type(value).__name__}")
    if _is_blank(value):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)  # a table's whole numbers become floats when one cell is empty
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return text if text.isascii() else text.encode(errors="replace").decode()  # JSON can hold half a character


def _items(value: Any, column: str) -> list[Any]:
    """A cell as a list. In a table, a list is a JSON array. Blanks are dropped, but for choices, whose places count."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = json.loads(value, parse_float=str) if column != "answer" or '"' in value else value
        except RecursionError:
            raise ValueError(f"'{column}' is nested more than the limit of {_MAX_LEVELS} levels") from None
        except ValueError:
            if column in ("answers", "references", "choices", "images") or re.match(r"""\s*\[\s*['"“]""", value):
                raise ValueError(f'\'{column}\' is not a JSON array such as ["a", "b"], with double quotes') from None
    return [
        it for it in (value if isinstance(value, list | tuple) else [value]) if column == "choices" or not _is_blank(it)
    ]


def _source(value: Any, folder: Path, column: str) -> Any:
    if isinstance(value, bytes | PIL.Image.Image):
        return value
    text = _text(value, column)
    if re.match(r"https?://|data:", text):
        raise ValueError(f"'{column}' is a URL. Download the file, and give its path")
    text = text.replace("\\", "/")
    return folder / (expanded(text) if text.startswith("~") else text)


def _video(values: dict[str, Any], folder: Path) -> Video | None:
    source = values.pop("video", None)
    if _is_blank(source) or isinstance(source, Video):
        return source if isinstance(source, Video) else None
    window = {}
    for key in ("start", "end"):
        if text := _text(values.pop(key, None), key):
            if not re.fullmatch(r"(\d++:){0,2}(\d*+[.,])?\d++([eE][-+]?\d\d?)?", text):
                raise ValueError(f"'{key}' is '{text}', not a time such as 2.5 or 1:02.5")
            parts = reversed(text.replace(",", ".").split(":"))
            window[key] = sum(float(part) * 60**place for place, part in enumerate(parts))
    if window.get("start", 0) >= window.get("end", math.inf):
        raise ValueError("'end' is not after 'start'")
    return Video(_source(source, folder, "video"), start=window.get("start"), end=window.get("end"))


def _choices(values: dict[str, Any]) -> tuple[str, ...]:
    cell, found = values.pop("choices", None), []
    if isinstance(cell, dict):
        values |= {column_key(letter): text for letter, text in cell.items()}
    if not isinstance(cell, dict) and not _is_blank(cell):
        found = [_text(it, "choices") for it in _items(cell, "choices")]
        if len(found) == 1:
            raise ValueError('\'choices\' holds one option. Write them as a JSON array such as ["a", "b"]')
    elif "a" in values and "b" in values:
        for letter, following in itertools.pairwise(LETTERS.lower() + " "):
            if letter not in values and following not in values:
                break
            found.append(_text(values.pop(letter, None), letter.upper()))
    while found and not found[-1]:
        found.pop()
    if "" in found:
        raise ValueError(f"option {found.index('') + 1} is empty, but a later one is not")
    if isinstance(cell, dict) and not found:
        raise ValueError("'choices' should be a list, or have the keys A, B and so on")
    return tuple(found)


def _references(values: dict[str, Any], choices: tuple[str, ...]) -> tuple[str, ...]:
    given = [[_text(it, key) for it in _items(values.pop(key, None), key)] for key in _ANSWERS]
    answers = max(given, key=len)
    answers += [it for column in given for it in column if it not in answers]
    if choices and not answers and (index := _text(values.pop("answer_index", None), "answer_index")):
        index = index.removesuffix(".0")  # as a column of whole numbers is saved when one of its cells is empty
        if not index.isdecimal() or int(index) >= len(choices):
            raise ValueError(f"'answer_index' is {index}, but the {len(choices)} choices are counted from 0")
        return (choices[int(index)],)
    return tuple(option_named(answer, choices) for answer in answers) if choices else tuple(answers)


def option_named(answer: str, choices: tuple[str, ...]) -> str:
    """The option that an answer names, by its letter, its text, or both."""
    named = [it for it in choices if it == answer] or [it for it in choices if it.casefold() == answer.casefold()]
    match = re.fullmatch(r"\(?([A-Za-z])(?:[.):]\s*(.*))?", answer, re.DOTALL)
    if match and (index := LETTERS.index(match[1].upper())) < len(choices):
        if named and choices[index] not in named and not match[2]:
            raise ValueError(
                f"the answer '{answer}' is both a letter and another option's text. "
                f"Give the letter and the text of the one that is meant, as in '{answer}. {choices[index]}'"
            )
        if not match[2] or match[2].casefold() == choices[index].casefold():
            return choices[index]
    if not named:
        raise ValueError(f"the answer '{answer}' is neither the letter nor the text of one of the choices")
    return named[0]
