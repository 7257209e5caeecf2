"""Small things that a reader meets in the page, in headless Chromium."""

import csv
import json
import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from hemm_core import MetricInfo, Reply, Tokens

BOARD = "[data-board]:not([hidden])"
ARABIC = "نموذج (٢)"


def column(holder, name):
    """A table's cells under a heading, by the names of their rows."""
    place = holder.locator("thead th").all_text_contents().index(name)
    rows = holder.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return {row[0]: row[place] for row in rows}


def test_all_that_was_spent_is_shown(run, knows, scripted, quiz, report):
    prices = {"options": {"price_in": 1000, "price_out": 0}}
    mute = scripted("mute", lambda text: Reply("", outcome="truncated", tokens=Tokens(500, 10)))
    judged, _, killed = run([knows("judged", 10), mute, knows("killed", 10)], quiz(), **prices)
    with closing(sqlite3.connect(".hemm/store.sqlite")) as database, database:
        of_run = "run = (SELECT number FROM runs WHERE id = ?)"
        database.execute(
            f"UPDATE summaries SET summary = json_set(summary, '$.usage.cost', 6) WHERE {of_run}", [judged.id]
        )
        database.execute(f"UPDATE samples SET response = NULL WHERE position >= 5 AND {of_run}", [killed.id])
        database.execute("UPDATE runs SET status = 'running', totals = '{}' WHERE id = ?", [killed.id])
    page = report()
    usage = page.locator(f"#usage {BOARD}")
    assert column(usage, "Cost") == {"judged": "2.00", "mute": "10.0", "killed": "0.500"}
    assert [column(usage, name)["judged"] for name in ("Judge's cost", "Cost in all")] == ["6.00", "8.00"]
    assert column(page.locator("#runs"), "Note")[killed.id] == "partial, not scored yet"


def test_the_analyses_use_the_runs_and_the_names_of_the_page_which_names_what_it_lacks(run, knows, quiz, report):
    task = quiz(count=40)
    run(knows("x", 25), task)
    run(knows("x", 25), task, options={"max_tokens": 3})
    run(knows("x", 25), task, limit=12)
    run(knows("stranger", 1), quiz("other", 2))
    page = report()
    gaps = page.locator(".view", has_text="Largest gaps")
    assert [column(gaps, "Gap")[name][:5] for name in ("x", "x (max_tokens=3)")] == ["75.0%"] * 2
    board = page.locator(f"#leaderboard {BOARD}")
    expect(board.locator("tbody th")).to_have_text(["x", "x (max_tokens=3)"])
    expect(board.locator(".note")).to_contain_text("Other tasks: other. Not listed, as they lack this score: stranger.")
    gaps.get_by_role("link", name="b *", exact=True).first.click()
    expect(page.locator("#found")).to_have_text("20 of 40 samples.")
    expect(page.locator(".sample .badge").first).to_have_text("half: b")


def test_a_table_is_saved_as_it_is_sorted_and_samples_with_their_reasons_and_tags(visit, saved):
    page = visit()
    usage = page.locator(f"#usage {BOARD}")
    for _ in range(2):
        usage.get_by_text("Cost", exact=True).click()
    for name in ("CSV", "Markdown", "LaTeX"):
        text = saved(usage.get_by_role("button", name=name))
        assert re.findall("strong|middling|weak", text) == ["middling", "weak", "strong"]
    assert r"\resizebox{\ifdim\width>\linewidth" in text
    lines = list(csv.DictReader(saved(page.locator("#save-samples")).splitlines(True)))
    assert json.loads(lines[0]["tags"]) == {"half": "a"}
    page.select_option("#task", "words")
    expect(page.locator("#found")).to_have_text("6 of 6 samples.")
    lines = list(csv.DictReader(saved(page.locator("#save-samples")).splitlines(True)))
    assert {"safety", "the service is down"} < {line["reason"] for line in lines}


def test_of_three_models_one_can_be_wrong_where_another_is_right(visit):
    page = visit()
    for control, label in (("#outcome", "Wrong"), ("#model", "weak"), ("#rival", "middling is right")):
        page.select_option(control, label=label)
    expect(page.locator("#found")).to_have_text("6 of 24 samples.")


def test_the_bar_takes_the_focus_without_scrolling_and_an_empty_profile_takes_no_room(visit):
    page = visit()
    page.locator("#usage").scroll_into_view_if_needed()
    page.locator("nav a").last.evaluate("link => link.focus({preventScroll: true})")
    before = page.evaluate("scrollY")
    for menu in ("#task", "#metric"):
        page.keyboard.press("Tab")
        expect(page.locator(menu)).to_be_focused()
        assert page.evaluate("scrollY") == before > 500
    expect(page.locator("#skills, nav [href='#skills']").locator("visible=true")).to_have_count(2)
    page.select_option("#task", "words")
    expect(page.locator("#skills, nav [href='#skills']").locator("visible=true")).to_have_count(0)


@pytest.mark.release
def test_folded_tables_open_and_after_back_the_menus_name_what_is_shown(run, knows, quiz, length, report):
    run([knows("x", 1), knows("y", 2)], [quiz(f"quiz{at}", 2) for at in range(7)], metrics=["exact-match", length])
    page = report()
    page.select_option("#heat", label="length")
    heat = page.locator("[data-heat]:visible")
    heat.get_by_text("Table and downloads").click()
    expect(heat.locator(".grid tbody td").first).to_have_text("length (lower is better)")
    page.locator("#runs summary").first.click()
    expect(page.locator("#runs tbody tr")).to_have_count(14)
    page.select_option("#task", "quiz3")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("[aria-busy=false]")).to_have_count(2)
    page.wait_for_load_state()
    expect(page.locator(".heat:visible tbody th small").first).to_contain_text(page.inner_text("#heat :checked"))
    assert ("quiz3" in page.inner_text(f"#leaderboard {BOARD} .subject")) == (page.input_value("#task") == "quiz3")


class Smoothed:
    """Like a smoothed BLEU of nothing."""

    name = "smoothed"
    info = MetricInfo(low=0, high=1)

    def score(self, cases, context):
        return [1e-10 * len(case.prediction) for case in cases]


def test_other_scripts_tiny_scores_and_a_narrow_phone(run, scripted, write_rows, report):
    rows = [{"question": question, "answer": "yes"} for question in ["مَرْحَبًا", "İstanbul", *"abcdefghijklmn"]]
    replies = {ARABIC: "yes", "a-model-with-quite-a-long-name": "no", "another-with-as-long-a-name": "nope"}
    models = [scripted(name, lambda text, reply=reply: reply) for name, reply in replies.items()]
    run(models, write_rows(rows), metrics=["exact-match", Smoothed()], options={"price_in": 1, "price_out": 1})
    page = report(viewport={"width": 320, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    board = page.locator(f"#leaderboard {BOARD}")
    expect(board.locator("td.n").first).to_be_visible()
    expect(board.locator(".verdict bdi")).to_have_text(ARABIC)
    chart = page.locator(f"#usage {BOARD} [data-part=cost]")
    names, frame = chart.locator(".name"), chart.bounding_box()
    assert names.all_text_contents() == [f"\u2068{name}\u2069" for name in replies]
    boxes = sorted((name.bounding_box() for name in names.all()), key=lambda box: box["y"])
    assert all(frame["x"] <= box["x"] and box["x"] + box["width"] <= frame["x"] + frame["width"] + 3 for box in boxes)
    assert boxes[2]["y"] - boxes[1]["y"] > 10
    for word, question in (("مرحبا", "مَرْحَبًا"), ("istanbul", "İstanbul")):
        page.fill("#search", word)
        expect(page.locator(".sample")).to_contain_text([question])
        expect(page.locator(".sample")).to_have_count(1)
    page.select_option("#metric", "smoothed")
    expect(board.locator(".verdict")).to_contain_text("are level, at 0.000")
    expect(board.locator("td.rank")).to_have_text(["1"] * 3)
    assert max(map(float, board.locator(".axis text").all_text_contents())) >= 0.1


def test_each_runs_recipe_can_be_chosen(run, knows, quiz, report):
    run([knows("x", 1), knows("y", 2)], quiz(count=4))
    page = report()
    page.get_by_text("How each run was made").click()
    expect(page.locator("#run option")).to_have_text([re.compile(f": {model} on quiz") for model in "xy"])
    page.select_option("#run", index=1)
    expect(page.locator("#provenance pre")).to_contain_text('"model": "y"')
