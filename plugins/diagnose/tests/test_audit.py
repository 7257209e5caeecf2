"""`hemm audit`."""

import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
import pytest
from hemm_plugin_diagnose.audit.near import candidate_pairs

from hemm_core import Reply, evaluate, open_store, view_tables


def with_answers(rows, answers):
    return [row | {"answer": answers.get(row["id"], row["answer"])} for row in rows]


def test_five_models_find_the_wrong_references(hemm, simulated, scored):
    rows = simulated.questions(300)
    wrong = simulated.with_wrong_references(rows, 0)
    runs = [scored(with_answers(simulated.answered(rows, 0.8, seed), wrong), f"m{seed}") for seed in range(5)]
    suspects = hemm("audit", *runs, "--json").json["suspects"]
    assert len(suspects) >= 10 and np.mean([each["id"] in wrong for each in suspects[: len(wrong)]]) >= 0.8
    truth = next(row["answer"] for row in rows if row["id"] == suspects[0]["id"])
    assert (suspects[0]["suggested_letter"], suspects[0]["suggested"]) == (
        truth,
        simulated.OPTIONS["ABCD".index(truth)],
    )
    assert json.loads(Path(".hemm/plugins/diagnose/suspects.json").read_text())["suspects"] == suspects
    with open_store() as store:
        tables = view_tables(store, [store.run(runs[3])], samples=True)
    (table,) = [table for table in tables if table.title.startswith("Suspect references")]
    assert (table.samples[0, 0].run, table.samples[0, 0].ids) == (runs[3], [suspects[0]["id"]])
    hemm("remove", runs[0])
    assert "Suspect references" not in hemm("show", runs[3]).out


def test_a_models_twin_and_a_constant_are_no_second_opinion(hemm, simulated, scored):
    rows = simulated.answered(simulated.questions(200), 0.7)
    runs = scored(rows, "model"), scored(rows, "twin"), scored([row | {"prediction": "A"} for row in rows], "constant")
    result = hemm("audit", *runs, "--json").json
    assert not result["suspects"] and set(result["tasks"][0]["left_out"]) == {"twin", "constant"}
    assert "at least two independent models" in hemm("audit", *runs).out


def test_open_answers_agree_however_they_are_written(hemm, scored):
    rows = [{"id": index, "question": f"Half of {index}?", "answer": str(index / 2)} for index in range(1, 21)]
    forms = ["{}", "The answer is {:.2f}.", "{:.3f}"]
    replies = [[row | {"prediction": form.format(row["id"] / 2)} for row in rows] for form in forms]
    runs = [scored(with_answers(each, {7: "4"}), f"m{number}") for number, each in enumerate(replies)]
    (suspect,) = hemm("audit", *runs, "--json").json["suspects"]
    assert (suspect["id"], float(suspect["suggested"]), len(suspect["agreeing"])) == ("7", 3.5, 3)


@pytest.mark.release
def test_real_replies_point_at_changed_references(hemm, simulated, scored, shared_data):
    by_model = simulated.real_replies(shared_data / "replies/mmmu-pro.jsonl")
    wrong = simulated.with_wrong_references(next(iter(by_model.values())), 0)
    runs = [scored(with_answers(rows, wrong), model) for model, rows in by_model.items()]
    assert sum(each["id"] in wrong for each in hemm("audit", *runs, "--json").json["suspects"][:10]) >= 2


@pytest.fixture
def photos(simulated, workdir):
    for index in range(12):
        simulated.scene(index, (160, 120)).save(f"{index}.png")
    return [
        {"id": f"p{index}", "image": f"{index}.png", "question": "What is it?", "answer": f"thing {index}"}
        for index in range(12)
    ]


def test_copies_and_conflicts_are_found_in_a_task_and_in_its_run(hemm, photos, write_rows):
    shutil.copy("0.png", "copy.png")
    PIL.Image.open("1.png").resize((80, 60)).save("small.jpg", quality=60)
    PIL.Image.open("2.png").crop((4, 2, 158, 118)).point(lambda level: level + 20).save("cropped.png")
    more = [
        photos[0] | {"id": "copy", "image": "copy.png", "answer": "Thing 0."},
        photos[1] | {"id": "small", "image": "small.jpg", "answer": "another thing"},
        photos[2] | {"id": "cropped", "image": "cropped.png", "question": "Where is it?"},
        photos[3] | {"id": "second question", "question": "Where is it?", "answer": "here"},
    ]
    task = write_rows(photos + more)
    of_task = hemm("audit", task, "--json").json
    assert not Path(".hemm").exists()
    hemm("run", "-m", "constant:red", "-t", task)
    for result in (of_task, hemm("audit", "last", "--json").json):
        duplicates = [(each["kind"], *each["ids"]) for each in result["duplicates"]]
        assert duplicates == [("exact", "p0", "copy"), ("near", "p1", "small"), ("near", "p2", "cropped")]
        assert [each["ids"] for each in result["repeats"]] == [["p0", "copy"]]
        assert [each["ids"] for each in result["conflicts"]] == [["p1", "small"]]


def test_pictures_of_one_design_are_not_copies(hemm, write_rows):
    rows = []
    for index, (colour, total) in enumerate((colour, total) for colour in ("navy", "red") for total in (117, 482, 903)):
        draw = PIL.ImageDraw.Draw(picture := PIL.Image.new("RGB", (320, 200), "white"))
        draw.rectangle((0, 0, 320, 30), fill=colour)
        draw.text((30, 80), f"Total {total}", fill="black", font_size=16)
        picture.save(f"{index}.png")
        PIL.Image.new("RGB", (32, 32), (index * 9,) * 3).save(f"blank{index}.png")
        rows += [{"image": f"{name}.png", "question": "Total?", "answer": total} for name in (index, f"blank{index}")]
    assert not hemm("audit", write_rows(rows), "--json").json["duplicates"]


def test_neighbours_are_found_among_few_pairs():
    random = np.random.default_rng(0)
    features = random.standard_normal((3000, 64), np.float32)
    features[2900:] = features[:100] + 0.2 * random.standard_normal((100, 64), np.float32)
    pairs = candidate_pairs(features / np.linalg.norm(features, axis=1, keepdims=True), 3000)
    assert pairs.tolist() == [[index, 2900 + index] for index in range(100)]


def test_overlap_with_a_training_file_or_folder(hemm, photos, write_rows, simulated):
    Path("train/deep").mkdir(parents=True)
    shutil.copy("0.png", "train/a.png")
    shutil.copy("1.png", "train/b.png")
    PIL.Image.open("2.png").resize((120, 90)).save("train/deep/c.JPG", "JPEG")
    simulated.scene(99).save("train/d.png")
    Path("train/broken.png").write_bytes(b"not a picture")
    sum_question = {"id": "sum", "question": "What is 2 + 2?", "answer": "4"}
    asked = {"a.png": "WHAT is it?", "b.png": "Why?", "deep/c.JPG": "Why?", "d.png": "What is it?"}
    training = [{"id": name, "image": f"train/{name}", "question": text, "answer": "x"} for name, text in asked.items()]
    task, training = write_rows([*photos, sum_question]), write_rows([*training, sum_question], "train.jsonl")

    def overlap(against):
        findings = hemm("audit", task, "--against", against, "--json").json["overlap"]
        return {each["id"]: (each["kind"], *each["training_ids"]) for each in findings}

    by_picture = {
        "p0": ("same picture", "a.png"),
        "p1": ("same picture", "b.png"),
        "p2": ("near picture", "deep/c.JPG"),
    }
    assert overlap("train") == by_picture
    assert overlap(training) == by_picture | {"p0": ("same sample", "a.png"), "sum": ("same sample", "sum")}
    near = write_rows([{"id": "c", "image": "train/deep/c.JPG", "question": "What is it?"}], "near.jsonl")
    assert overlap(near) == {"p2": ("same question, near picture", "c")}
    Path("empty").mkdir()
    assert "has no pictures" in hemm("audit", task, "--against", "empty", code=2).err


def test_a_lopsided_answer_key(hemm, simulated, write_rows):
    def lopsided(rows):
        findings = hemm("audit", write_rows(rows), "--json").json["answer_key"]
        return [each["reply"] for each in findings if each["lopsided"]]

    rows = simulated.questions(200)
    assert not lopsided(rows)
    assert lopsided([row | {"answer": "C"} for row in rows[:60]] + rows[60:]) == ["always C"]
    telling = [
        [choice + " indeed" * (letter == row["answer"]) for letter, choice in zip("ABCD", row["choices"], strict=True)]
        for row in rows
    ]
    assert lopsided([row | {"choices": choices} for row, choices in zip(rows, telling, strict=True)]) == [
        "the longest option"
    ]
    assert lopsided([{"question": f"Is {at} big?", "answer": "yes" if at % 4 else "no"} for at in range(99)]) == [
        "always 'yes'"
    ]


def test_the_smallest_difference_counts_pictures_and_not_questions(hemm, photos, write_rows):
    def smallest(rows):
        return hemm("audit", write_rows(rows), "--json").json["tasks"][0]["smallest_difference"]["value"]

    rows = [{"question": f"Is {index} big?", "answer": "yes"} for index in range(400)]
    assert smallest(rows) == pytest.approx(2.8016 * (0.25 / 400) ** 0.5, rel=1e-3)
    assert smallest([row | {"image": f"{at % 10}.png"} for at, row in enumerate(rows)]) == 0.6
    assert smallest(rows[:3]) is None


class ReadsTheQuestion:
    def generate(self, requests):
        return [Reply("thing 3" if "three" in request.text else "nothing") for request in requests]


def test_questions_that_are_answered_blind(hemm, photos, write_rows):
    photos[3]["question"] = "What is thing three?"
    task = write_rows(photos)
    assert "--probe blind" in hemm("audit", task).out
    evaluate(ReadsTheQuestion(), task, probes=["blind"], progress=False)
    for name in (task, "last"):
        assert hemm("audit", name, "--json").json["tasks"][0]["blind"]["ids"] == ["p3"]


def test_predictions_without_their_pictures_do_not_conflict(hemm, scored):
    run = scored([{"question": "What number is shown?", "answer": number, "prediction": "7"} for number in "79"])
    assert not hemm("audit", run, "--json").json["conflicts"]
    assert "came without pictures" in hemm("audit", run).out


def test_a_task_that_only_stored_runs_name_is_audited_by_them(hemm, simulated, write_rows):
    rows = simulated.questions(40)
    for model in range(3):
        replies = simulated.answered(rows, 0.95, model)
        replies[0] |= {"answer": "A", "prediction": "B"}
        hemm("score", write_rows(replies, f"m{model}.jsonl"), "--task", "our-quiz", "--metric", "accuracy")
    done = hemm("audit", "our-quiz", "--json")
    assert (done.json["suspects"][0]["id"], done.err) == ("q0", "")
    assert "Unknown task" in hemm("audit", "their-quiz", code=2).err
