"""Duplicate pictures and samples, conflicting answers, and overlap with a training set."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from hemm_core import Image
from hemm_plugin_diagnose.audit.near import near_pairs
from hemm_plugin_diagnose.audit.subjects import Subject
from hemm_plugin_diagnose.audit.votes import answer_key, plain_text
from hemm_plugin_diagnose.items import Item

_MATCHES_LISTED = 10


class Copies(NamedTuple):
    """Each finding has the `ids` of its samples."""

    duplicates: Sequence[dict[str, Any]]
    """Sets of files that show one picture, `exact` or `near`. Several questions about one file are no duplicates."""
    repeats: Sequence[dict[str, Any]]
    """The same question about the same picture, with the same answer."""
    conflicts: Sequence[dict[str, Any]]
    """The same, with answers that differ."""
    overlap: Sequence[dict[str, Any]]
    """A test sample whose picture, or whose whole question, is in the training set."""


def find_copies(subject: Subject, training: Subject | None) -> Copies:
    pictures: dict[str, Image] = {**subject.pictures, **(training.pictures if training else {})}
    digests = list(pictures)
    looks = DisjointSet(digests)
    for first, second in near_pairs(list(pictures.values()), len(subject.pictures)):
        looks.merge(digests[first], digests[second])
    look_of = {digest: str(looks[digest]) for digest in digests}
    by_question = defaultdict(list)
    for item in () if subject.may_lack_media else subject.items:
        by_question[_asked(item, look_of, item.context)].append(item)
    repeats, conflicts = [], []
    for items in (items for items in by_question.values() if len(items) > 1):
        answers = [set(map(answer_key, item.references)) for item in items if item.references]
        finding = {"ids": [item.id for item in items], "question": items[0].question}
        if not answers or set.intersection(*answers):
            repeats.append(finding)
        else:
            conflicts.append(finding | {"references": [list(item.references) for item in items]})
    overlap = _overlap(subject.items, training.items, look_of) if training else []
    return Copies(_duplicates(subject.items, look_of), repeats, conflicts, overlap)


def _asked(item: Item, look_of: Mapping[str, str], texts: Sequence[str]) -> Hashable:
    """Equal for one question about the same media, in whatever order its options come."""
    media = tuple(look_of.get(media.digest or "", media.digest or media.name) for media in item.media)
    return media, tuple(map(plain_text, texts)), tuple(sorted(map(plain_text, item.choices)))


def _duplicates(items: Sequence[Item], look_of: Mapping[str, str]) -> list[dict[str, Any]]:
    files: defaultdict[str, dict[str, str]] = defaultdict(dict)
    ids: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for item in items:
        for _, name, digest in item.media:
            if digest:
                files[look := look_of.get(digest, digest)][name] = digest
                ids[look][item.id] = None
    return [
        {"kind": "exact" if len(set(named.values())) == 1 else "near", "files": list(named), "ids": list(ids[look])}
        for look, named in files.items()
        if len(named) > 1 and len(ids[look]) > 1
    ]


def _overlap(items: Sequence[Item], training: Sequence[Item], look_of: Mapping[str, str]) -> list[dict[str, Any]]:
    def keys(item: Item) -> dict[str, list[Hashable]]:
        """What may match, from the closest kind of match down. Another template leaves a question the same."""
        digests = [media.digest for media in item.media if media.digest]
        whole = [item._replace(choices=() if digests else item.choices)] if item.question else []
        return {
            "same sample": [_asked(each, {}, [item.question]) for each in whole],
            "same question, near picture": [_asked(each, look_of, [item.question]) for each in whole],
            "same picture": list(digests),
            "near picture": [look_of.get(digest, digest) for digest in digests],
        }

    trained: defaultdict[tuple[str, Hashable], list[str]] = defaultdict(list)
    for item in training:
        for kind, values in keys(item).items():
            for value in values:
                if len(trained[kind, value]) < _MATCHES_LISTED:
                    trained[kind, value].append(item.id)
    overlap = []
    for item in items:
        matches = ((kind, trained.get((kind, value))) for kind, values in keys(item).items() for value in values)
        if match := next((match for match in matches if match[1]), None):
            overlap.append({"id": item.id, "kind": match[0], "training_ids": match[1]})
    return overlap
