"""The loader `lmms-eval`: the file that `--log_samples` writes."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from hemm_core import InputError, LoadContext, Sample, read_rows
from hemm_plugin_benchmarks.harnesses.logs import (
    FileOptions,
    LoggedReply,
    failed,
    in_the_form_of,
    reply_fields,
    short_values,
    whole,
)
from hemm_plugin_benchmarks.harnesses.texts import lettered_choice, listed_texts, options_in
from hemm_plugin_benchmarks.harnesses.verdicts import as_number, verdict_metrics, verdict_name, verdicts_field

_FAILED = "[LMMS_EVAL_REQUEST_FAILED"
_NOT_METRICS = re.compile(
    r"doc|doc_id|input|input_media|arguments|target|(filtered_)?resps|token_counts|\w+_hash|filter|metrics|submission"
)
_SCORE_KEYS = ("score", "correct", "is_correct", "true_false", "acc", "accuracy")
_ID_KEYS = ("id", "question_id", "questionId", "pid", "index")
_TAG_KEYS = re.compile(r"(?i).*(category|domain|type|subject|task|split|source|level|duration|difficulty)")
_MAX_RESULTS_BYTES = 64 << 20


def load(options: FileOptions, context: LoadContext) -> Iterator[Sample]:
    path = options.file(context)
    date, _, task = path.stem.partition("_samples_")
    results = _results(path.with_name(f"{date}_results.json")) if task else {}
    scores, id_key = _survey(path, context)
    with in_the_form_of("lmms-eval", f"{date}_results.json"):
        directions = results.get("higher_is_better", {}).get(task, {})
        lower = [verdict_name(name) for name, higher in directions.items() if higher is False]
        context.implied.model, context.implied.task = str(results.get("model_name") or "") or None, task or None
        _warn_of_other_totals(scores, results.get("results", {}).get(task, {}), context)
    extremes = {name: values.values() for name, values in scores.items()}
    context.implied.metrics, context.implied.replies_only = ["*", *verdict_metrics("lmms-eval", extremes, lower)], True
    seen, empty = set(), 0
    for line, origin, _ in read_rows(path, suffix=".jsonl"):
        with in_the_form_of("lmms-eval", origin):
            if (number := int(line["doc_id"])) not in seen:
                seen.add(number)
                verdicts = {name: values[number] for name, values in scores.items() if number in values}
                sample = _sample(line, str(_about(line)[id_key] if id_key else number + 1), verdicts, origin)
                empty += sample.fields["prediction"] == ""
                yield sample
    if empty:
        context.warn(f"An empty reply counts as wrong, and the log has {empty:,}. Some may be calls that failed.")


def _results(path: Path) -> Any:
    if not path.is_file() or path.stat().st_size > _MAX_RESULTS_BYTES:
        return {}
    with in_the_form_of("lmms-eval", path):
        return json.loads(path.read_bytes())


def _survey(path: Path, context: LoadContext) -> tuple[dict[str, dict[int, float]], str | None]:
    """Return each metric's scores by `doc_id`, and the key whose values name the samples, if there is one."""
    scores: defaultdict[str, dict[int, float]] = defaultdict(dict)
    ids: dict[str, set[str]] = {key: set() for key in _ID_KEYS}
    passes, unscored = defaultdict[int, int](int), dict[str, None]()
    for line, origin, _ in read_rows(path, suffix=".jsonl"):
        with in_the_form_of("lmms-eval", origin):
            passes[number := int(line["doc_id"])] += 1  # a sample is logged once for each of the task's filters
            for name, value in _metrics(line).items():
                inner = (as_number(value.get(key)) for key in _SCORE_KEYS) if isinstance(value, dict) else ()
                score = next((score for score in (as_number(value), *inner) if score is not None), None)
                if score is None:
                    unscored[name] = None
                else:
                    scores[verdict_name(name) + (f"-{passes[number]}" if passes[number] > 1 else "")][number] = score
            about = _about(line) if passes[number] == 1 else {}
            for key in ids.keys() & about.keys():
                ids[key].add(str(about[key]))
    if unscored and not scores:
        context.warn(f"lmms-eval logs no verdict on each sample for {', '.join(unscored)}, so there is none to keep.")
    of_all = {name: values for name, values in scores.items() if len(values) == len(passes)}
    distinct: dict[str, dict[int, float]] = {}
    for name, values in (of_all or scores).items():  # POPE, for one, logs the same score under precision, recall and F1
        if values not in distinct.values():
            distinct[name] = values
    return distinct, next((key for key, values in ids.items() if len(values) == len(passes)), None)


def _warn_of_other_totals(
    scores: Mapping[str, Mapping[int, float]], totals: Mapping[str, Any], context: LoadContext
) -> None:
    reported = {verdict_name(key.partition(",")[0]): as_number(total) for key, total in reversed([*totals.items()])}
    for name, values in scores.items():
        total, mean = reported.get(name), fmean(values.values())
        if total is not None and abs(total - mean) > 0.001 and abs(total - 100 * mean) > 0.1:
            context.warn(f"lmms-eval reported {total:.4g} for {name}, which is not the mean of its samples' scores.")


def _metrics(line: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in line.items() if not _NOT_METRICS.fullmatch(name)}


def _about(line: Mapping[str, Any]) -> dict[str, str]:
    """What a line says of its sample: older logs have its row, and a metric's object often has some of it."""
    parts = [part for part in (*_metrics(line).values(), line.get("doc")) if isinstance(part, dict)]
    return {name: text for part in parts for name, text in short_values(part).items()}


def _sample(line: Mapping[str, Any], id: str, verdicts: Mapping[str, float], origin: str) -> Sample:
    prompt = line.get("input") or next(iter(line.get("arguments") or ()), "")
    prompt, target = whole(prompt).strip() if isinstance(prompt, str) else "", whole(str(line["target"])).strip()
    references = [] if target == "None" and not verdicts else listed_texts(target)
    choices = inside.choices if (inside := options_in(prompt)) else []
    if right := lettered_choice(target, choices):
        references = [right]
    elif references and target not in choices:
        choices = []
    media = [str(name) for name in line.get("input_media") or ()]
    fields = reply_fields([_reply(line, origin)], prompt, choices, media)
    return Sample(
        id=id,
        fields=fields | {verdicts_field("lmms-eval"): verdicts},
        choices=choices,
        references=references,
        tags={name.lower(): text for name, text in _about(line).items() if _TAG_KEYS.fullmatch(name)},
        origin=origin,
    )


def _reply(line: Mapping[str, Any], origin: str) -> LoggedReply:
    """`resps` is what the model said, and is logged where a filter changed that."""
    filtered = line["filtered_resps"]
    if isinstance(filtered, list) and filtered[1:] and isinstance(filtered[0], list):
        raise InputError(f"{origin} holds the likelihoods of options, and no reply. Log a `generate_until` task.")
    text = line.get("resps") or filtered
    while isinstance(text, list) and text:
        text = text[0]
    if text is None or text == []:
        return failed("lmms-eval logged no reply")
    return failed(whole(text)) if text.startswith(_FAILED) else LoggedReply(whole(text))
