"""Reads a local folder of class folders a class at a time, since it may hold a million pictures."""

import itertools

from hemm_core import Image, PictureSeries
from hemm_plugin_hub.rows import class_names, with_features
from hemm_plugin_hub.source import Split

_ONE_PAGE = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif")


def class_series(split: Split) -> list[PictureSeries]:
    """Return the samples that a split's rows give with `label` as the answer; or none, unless it is such a folder."""
    paths: list[str] = []
    labels: list[str] = []
    files = split.files if split.local and not split.tables else ()
    for batch, features in (each for file in files for each in with_features(file)):
        kinds = {name: isinstance(feature, dict) and feature.get("_type") for name, feature in features.items()}
        if kinds != {"image": "Image", "label": "ClassLabel"} or len(batch.schema.names) != 2:
            return []
        if batch["image"].null_count or batch["image"].field("bytes").null_count < batch.num_rows:
            return []
        paths += batch["image"].field("path").to_pylist()
        labels += [(name or "").strip() for name in class_names(batch["label"], features["label"])]
    are_files = all(path and path[0] == "/" and "::" not in path and path.lower().endswith(_ONE_PAGE) for path in paths)
    if not are_files or not all(label and label.isprintable() and label[0] != "[" for label in set(labels)):
        return []
    series = []
    for label, rows in itertools.groupby(range(len(paths)), labels.__getitem__):
        pictures = [(str(row + 1), paths[row]) for row in rows]
        id, path = pictures[0]
        series.append(PictureSeries(id=id, images=(Image(path),), references=(label,), pictures=pictures))
    return series
