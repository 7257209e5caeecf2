"""Separates a model's thought from its answer."""

import re
from collections.abc import Iterable

_TAG = r"(?:seed:|mm:)?think|thinking|thought|reasoning"
_OPENS = (
    rf"<(?:{_TAG})>|◁think▷|\[THINK\]|<\|(?:START_THINKING|begin_of_thought)\|>"
    r"|<\|channel>(?:thought)?"  # Gemma 4
    r"|<\|channel\|>(?:analysis|commentary)[^<]{0,100}(?:<\|message\|>)?"  # harmony
    r"|\Aanalysis(?=[A-Z][a-z ])"  # harmony, decoded without its special tokens
)
_CLOSES = (
    rf"</(?:{_TAG})>|◁/think▷|\[/THINK\]|<\|(?:END_THINKING|end_of_thought)\|>"
    r"|<channel\|>|<\|channel\|>final(?:\s?<\|constrain\|>\w*)?(?:<\|message\|>)?|assistantfinal"
)
_BOUNDARY = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}")
_MARKER = re.compile(
    r"<\|(?:(?:begin|end)_of_(?:box|solution)|(?:START|END)_RESPONSE|end|return|im_end)\|>|<\|start\|>assistant|<turn\|>"
)
_MUSING = re.compile(
    r"\s*(?:(?:Hm+|Okay|OK|Alright|Got it|Wait)[,.]|So,? (?:let|I|we|the)\b|Let(?:'s| me)\b|The user\b"
    r"|(?:First,? )?(?:I|We) (?:need|have) to\b|Thinking Process|嗯|好的?，|用户|首先，?我|我们?需要)"
)


def prompts_open_thought(replies: Iterable[tuple[str, str]]) -> bool:
    """Whether a run's chat template opens a thought, going by the outcome and text of each reply.

    A reply that closes a thought which it did not open shows that. If every reply was cut off, the only sign is that
    many begin as thoughts do.
    """
    musing = others = ended = 0
    for outcome, text in replies:
        if (boundary := _BOUNDARY.search(text)) and not boundary["opens"]:
            return True
        ended += outcome == "ok"
        musing, others = (musing + 1, others) if _MUSING.match(text) else (musing, others + 1)
    return not ended and 3 * musing > others


def split_thinking(text: str) -> tuple[str | None, str]:
    """Return a reply's thought, or `None` if it has none, and its answer without the model's markers.

    All that comes before a lone closing mark is thought, since some chat templates open the thought in the prompt.
    A thought that never ends takes the rest of the reply, and is never `None`.

    Args:
        text: The reply as the model wrote it.
    """
    if "<" not in text and not _BOUNDARY.search(text := text.strip()):
        return None, text
    text = _MARKER.sub("", text).strip()
    thoughts: list[str] = []
    spoken: list[str] = []
    start, in_thought = 0, False
    for boundary in _BOUNDARY.finditer(text):
        (thoughts if in_thought else spoken).append(text[start : boundary.start()])
        if not in_thought and not boundary["opens"]:
            thoughts += spoken
            spoken = []
        start, in_thought = boundary.end(), bool(boundary["opens"])
    (thoughts if in_thought else spoken).append(text[start:])
    thinking = "\n\n".join(filter(None, map(str.strip, thoughts)))
    answer = "".join(spoken).strip()
    if answer.startswith("<answer>") and answer.endswith("</answer>") and answer.count("<answer>") == 1:
        answer = answer.removeprefix("<answer>").removesuffix("</answer>").strip()
    return thinking if thinking or in_thought else None, answer


def final_answer(reply: str) -> str:
    """Return what metrics score: a reply without its thought and its markers.

    Args:
        reply: The reply as the model wrote it.
    """
    return split_thinking(reply)[1]
