"""Reads a row's cells as texts, lists, choices and references. A bad cell raises `ValueError`."""

import itertools
import json
import math
import re
from collections import Counter
from contextlib import suppress
from numbers import Real
from typing import Any

from hemm_core.data.media import Media
from hemm_core.data.sample import LETTERS, WrittenNumber
from hemm_core.data.tables import column_key

MAX_LEVELS = 50
ANSWERS = ("answer", "answers", "references", "answer_letter")
_LETTERED = r"\(?([A-Za-z])(?:[.):]\s*(.*))?"


def is_blank(value: Any) -> bool:
    return (
        not value.strip()
        if isinstance(value, str)
        else value is None or (isinstance(value, float) and math.isnan(value))
    )


def cell_text(value: Any, column: str) -> str:
    """Return a cell as text. `column` is named in the error."""
    if type(value) is str and value.isascii():
        return value.strip()
    if isinstance(value, list | tuple | dict | Media | bytes):
        raise ValueError(f"'{column}' should be text, not a {type(value).__name__}")
    if is_blank(value):
        return ""
    if isinstance(value, float) and not isinstance(value, WrittenNumber) and value.is_integer() and abs(value) < 1e15:
        value = int(value)  # a typed table's whole numbers become floats when one cell is empty
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    return text if text.isascii() else text.encode(errors="replace").decode()  # JSON can hold half a character


def cell_items(value: Any, column: str) -> list[Any]:
    """Return a cell as a list, which a table writes as a JSON array. Blanks are dropped, unless they are choices."""
    if value is None and column != "choices":
        return []
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = json.loads(value, parse_float=WrittenNumber) if column != "answer" or '"' in value else value
        except RecursionError:
            raise ValueError(f"'{column}' is nested more than the limit of {MAX_LEVELS} levels") from None
        except ValueError:
            if column in ("answers", "references", "choices", "images") or re.match(r"""\s*\[\s*['"“]""", value):
                raise ValueError(f'\'{column}\' is not a JSON array such as ["a", "b"], with double quotes') from None
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if column == "choices" or not is_blank(item)]


def take_choices(values: dict[str, Any]) -> tuple[str, ...]:
    """Remove the options from a row's `values`, and return them."""
    cell, choices = values.pop("choices", None), []
    if isinstance(cell, dict):
        values |= {column_key(letter): text for letter, text in cell.items()}
    if not isinstance(cell, dict) and not is_blank(cell):
        choices = [cell_text(option, "choices") for option in cell_items(cell, "choices")]
        if len(choices) == 1:
            raise ValueError('\'choices\' holds one option. Write them as a JSON array such as ["a", "b"]')
    elif "a" in values and "b" in values:
        for letter, following in itertools.pairwise(LETTERS.lower() + " "):
            if letter not in values and following not in values:
                break
            choices.append(cell_text(values.pop(letter, None), letter.upper()))
    while choices and not choices[-1]:
        choices.pop()
    if "" in choices:
        raise ValueError(f"option {choices.index('') + 1} is empty, but a later one is not")
    if isinstance(cell, dict) and not choices:
        raise ValueError("'choices' should be a list, or have the keys A, B and so on")
    return tuple(choices)


def repeated_right_letter(values: dict[str, Any], choices: tuple[str, ...]) -> str | None:
    """Return the letter that a row's answer names, if another option has the same text."""
    if len(set(choices)) == len(choices):
        return None
    index = str(values.get("answer_index")).removesuffix(".0")
    for cell in (values.get("answer_letter"), values.get("answer"), index.isdecimal() and LETTERS[int(index) :][:1]):
        if isinstance(cell, str) and (match := re.fullmatch(_LETTERED, cell.strip(), re.DOTALL)):
            option = choices[LETTERS.index(match[1].upper()) :][:1]
            return match[1].upper() if option and choices.count(option[0]) > 1 else None
    return None


def take_references(values: dict[str, Any], choices: tuple[str, ...]) -> tuple[tuple[str, ...], bool]:
    """Remove the answers from a row's `values`. Return them, and whether one names several options, as `A, C` does.

    With `choices`, each is an option's text.
    """
    by_letter = not is_blank(values.get("answer_letter")) and all(is_blank(values.get(key)) for key in ANSWERS[:-1])
    given = [_answers(values.pop(key, None), key) for key in (ANSWERS if by_letter else ANSWERS[:-1])]
    answers = max(given, key=len)
    answers += [answer for column in given for answer in column if answer not in answers]
    if choices and not answers and (index := cell_text(values.pop("answer_index", None), "answer_index")):
        index = index.removesuffix(".0")  # as a column of whole numbers is saved when one of its cells is empty
        if not index.isdecimal() or int(index) >= len(choices):
            raise ValueError(f"'answer_index' is {index}, but the {len(choices)} choices are counted from 0")
        return (choices[int(index)],), False
    if not choices:
        return tuple(answers), False
    options = tuple(option for answer in answers for option in options_named(answer, choices, by_letter=by_letter))
    return options, len(options) > len(answers)


def _answers(cell: Any, column: str) -> list[str]:
    """A list of numbers, such as a box, is one answer. Only a column with a plural name lists numbers as rivals."""
    if cell is None:
        return []
    items = [cell] if column == "answer" and _is_numbers(cell) and cell[1:] else cell_items(cell, column)
    if column == "answer" and _is_quoted_box(items):
        return [f"[{', '.join(items)}]"]
    if column == "answer" and items and isinstance(items[0], dict) and items[0] is not cell:
        items = [items]  # objects in a list are line items, and not rivals
    return [_answer_text(item, column) for item in items]


def _answer_text(item: Any, column: str) -> str:
    if isinstance(item, str):
        return cell_text(item, column)
    if isinstance(item, dict) or (isinstance(item, list) and item and isinstance(item[0], dict)):
        return cell_text(json.dumps(item, ensure_ascii=False, default=lambda value: _json_value(value, column)), column)
    return _numbers_text(item) if _is_numbers(item) else cell_text(item, column)


def _json_value(value: Any, column: str) -> Any:
    """Such as a date, or one of NumPy's numbers or arrays."""
    return value.tolist() if hasattr(value, "tolist") else cell_text(value, column)


def _is_quoted_box(items: list[Any]) -> bool:
    """Whether these are four numbers in quotes, and not annotators' answers, of which most would agree."""
    are_numbers = len(items) == 4 and all(
        isinstance(item, str) and re.fullmatch(r"-?\d*\.?\d+", item) for item in items
    )
    return are_numbers and max(Counter(map(float, items)).values()) <= 2


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, Real) or _is_numbers(item) for item in value)


def _numbers_text(value: Any) -> str:
    return (
        f"[{', '.join(map(_numbers_text, value))}]" if isinstance(value, list | tuple) else cell_text(value, "answer")
    )


def options_named(answer: str, choices: tuple[str, ...], *, by_letter: bool = False) -> list[str]:
    """As `option_named`, but an answer that is no option may name several, as in `A, C`, `AC` or `cat; dog`."""
    try:
        return [option_named(answer, choices, by_letter=by_letter)]
    except ValueError:
        is_run = re.fullmatch("[A-Z]+", answer) and list(answer) == sorted(set(answer))
        parts = list(answer) if is_run else map(str.strip, re.split(r",? and |[,;|&]|(?<=\b[A-Z]) (?=[A-Z]\b)", answer))
        with suppress(ValueError):
            if len(options := dict.fromkeys(option_named(part, choices, by_letter=by_letter) for part in parts)) > 1:
                return list(options)
        raise


def option_named(answer: str, choices: tuple[str, ...], *, by_letter: bool = False) -> str:
    """Return the option that an answer names by its letter, its text, or both. `by_letter` rules out text alone."""
    alike = [] if by_letter else [option for option in choices if option.casefold() == answer.casefold()]
    named = [answer] if answer in alike else alike
    match = re.fullmatch(_LETTERED, answer, re.DOTALL)
    if match and (index := LETTERS.index(match[1].upper())) < len(choices):
        if named and choices[index] not in named and not match[2]:
            raise ValueError(
                f"the answer '{answer}' is both a letter and another option's text. If all answers are letters, name "
                f"their column `answer_letter`. Or else write this one as '{LETTERS[index]}. {choices[index]}' or "
                f"'{LETTERS[choices.index(named[0]) % 26]}. {named[0]}'"
            )
        if not match[2] or match[2].casefold() == choices[index].casefold():
            return choices[index]
    if not named:
        how = "not the letter" if by_letter else "neither the letter nor the text"
        raise ValueError(f"the answer '{answer}' is {how} of one of the choices")
    return named[0]
