"""Thought and answer, in the marks of each family of models."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemm_core.metrics.thinking import split_thinking

HARMONY = "<|channel|>analysis<|message|>maybe A"


@pytest.mark.parametrize(
    ("reply", "thinking", "answer"),
    [
        (" B\n", None, "B"),
        ("I think the analysis is final.", None, "I think the analysis is final."),
        ("<think>\n\n</think>\n\nB", None, "B"),
        ("<think>maybe A</think>B", "maybe A", "B"),
        ("maybe A</think>B", "maybe A", "B"),
        ("<think>maybe A</think>or C</think>B", "maybe A\n\nor C", "B"),
        ("B<thinking>maybe A</thinking>", "maybe A", "B"),
        ("◁think▷maybe A◁/think▷B", "maybe A", "B"),
        ("[THINK]maybe A[/THINK]B", "maybe A", "B"),
        ("<|channel>thought\nmaybe A<channel|>B<turn|>", "maybe A", "B"),
        (f"{HARMONY}<|end|><|start|>assistant<|channel|>final<|message|>B<|return|>", "maybe A", "B"),
        ("<|channel|>final<|message|>B", None, "B"),
        ("analysisMaybe A.assistantfinalB", "Maybe A.", "B"),
        ("<think>maybe A", "maybe A", ""),
        ("<think>", "", ""),
        ("<|channel>thought\nmaybe A", "maybe A", ""),
        (HARMONY, "maybe A", ""),
        ("<|begin_of_box|>no<|end_of_box|>", None, "no"),
        ("<think>maybe A</think><answer>It is <|begin_of_box|>B<|end_of_box|>.</answer>", "maybe A", "It is B."),
    ],
)
def test_thought_and_answer_are_split(reply, thinking, answer):
    assert split_thinking(reply) == (thinking, answer)
    assert split_thinking(answer) == (None, answer)


@given(st.lists(st.sampled_from([" ", "\n", "B", "analysis", "Maybe ", "assistantfinal", "[THINK]", "◁/think▷"])))
def test_a_closing_marker_changes_nothing(parts):
    assert split_thinking("".join(parts)) == split_thinking("".join(parts) + "<|end|>")
