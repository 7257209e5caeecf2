"""Puts the page together."""

import base64
import hashlib
import importlib.metadata
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape

from hemm_core import Store, Table, counted
from hemm_plugin_report import charts, export, figures
from hemm_plugin_report.analyses import cards
from hemm_plugin_report.content import Content
from hemm_plugin_report.curves import curves
from hemm_plugin_report.efficiency import trades, usage_table
from hemm_plugin_report.links import Links
from hemm_plugin_report.packing import Parts, pack, shareable
from hemm_plugin_report.pictures import copy_pictures, thumbnails
from hemm_plugin_report.samples import shelve_all
from hemm_plugin_report.skills import profile_table
from hemm_plugin_report.verdict import verdict

MOST_BYTES = 18_000_000  # mail's own encoding makes that 24.6 MB
_KEPT_BYTES = 1_000_000
"""What a page that has a folder keeps of its parts. Each megabyte slows its opening."""
_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    "common.js",
    "axes.js",
    "charts.js",
    "plots.js",
    "media.js",
    "cards.js",
    "shelves.js",
    "samples.js",
    "main.js",
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


class Page(NamedTuple):
    html: str
    has_folder: bool
    """Whether it needs the files that were written into the folder."""


def render(store: Store, content: Content, folder: Path, folder_name: str) -> Page:
    """Return the page. It holds every sample if that leaves it small enough to mail; or else they stay in `folder`.

    Args:
        store: The store that holds the runs.
        content: What the page says.
        folder: An empty folder for the samples.
        folder_name: What that folder will be called, beside the page.
    """
    lineup, parts, links = content.lineup, Parts(folder), Links(content.lineup)
    downloads, panels = list[object](), list[str]()
    script = "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    training = [curves(store, board) for board in content.boards]
    templates = _templates(content, links, downloads, panels)
    body = templates.get_template("page.html").render(
        content=content,
        curves=training,
        verdicts=[
            "" if curve else verdict(store, board) for board, curve in zip(content.boards, training, strict=True)
        ],
        findings=cards((table for table in content.views if table.finding), lineup),
        analyses=cards((table for table in content.views if not table.finding), lineup),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        updated=max(run.updated for run in lineup.runs)[:10],
        version=importlib.metadata.version("hemm-plugin-report"),
    )
    recipes = [
        (f"{run.id}: {run.model} on {run.task}", json.dumps(shareable(run.to_json()), indent=2, ensure_ascii=False))
        for run in lineup.runs
    ]
    boards = [charts.board_data(*each) for each in zip(content.boards, content.profiles, training, strict=True)]
    packed = {"boards": pack(boards), "downloads": pack(downloads), "recipes": pack(recipes)}
    packed["panels"] = pack(panels, private=False)
    linked = parts.add(links.listed)
    shelves = shelve_all(store, lineup, content.models, parts)
    index = [shelf.about | {"parts": shelf.parts} for shelf in shelves]
    fixed = len(body.encode(errors="replace")) + len(script) + sum(map(len, packed.values())) + len(pack(index))
    room = MOST_BYTES - fixed - sum(parts.sizes.values()) - 1000 * (len(shelves) + 2)
    pictures = thumbnails(store, shelves, room) if room > 0 else None
    if pictures is None:
        copy_pictures(store, shelves, folder)
        kept = _within(_KEPT_BYTES, [linked, *(name for shelf in shelves for name in shelf.parts[:1])], parts.sizes)
    else:
        for about, its_pictures in zip(index, pictures, strict=True):
            about["pictures"] = parts.add(its_pictures, private=False)
        kept = list(parts.sizes)
    place = folder_name if pictures is None else None
    packed["data"] = pack({"models": content.models, "shelves": index, "links": linked, "folder": place})
    packed |= {name: parts.packed(name) for name in kept}
    urgent = ["data", "boards", *(name for shelf in shelves[:1] for name in shelf.parts[:1] if name in packed)]
    ending = templates.get_template("ending.html").render(packed=packed, urgent=urgent, script=script)
    return Page(body + ending, pictures is None)


def _within(room: int, names: Iterable[str], sizes: Mapping[str, int]) -> list[str]:
    kept = []
    for name in names:
        if sizes[name] <= room:
            kept.append(name)
            room -= sizes[name]
    return kept


def _templates(content: Content, links: Links, downloads: list[object], panels: list[str]) -> jinja2.Environment:
    def exported(table: Table) -> int:
        """Keep a table's downloads, and return their number."""
        downloads.append({"title": table.title, **export.by_row(table)})
        return len(downloads) - 1

    def packed_panel(markup: Markup) -> int:
        """Keep a panel's markup, and return its number."""
        panels.append(str(markup))
        return len(panels) - 1

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else shareable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (exported, packed_panel, trades, usage_table, profile_table, charts.heat_shades, charts.row_shares)
    phrases = (figures.cells, figures.numeric_columns, figures.listed, counted)
    templates.globals |= {helper.__name__: helper for helper in (*helpers, *phrases)}
    templates.globals |= {"links": links, "isolated": _isolator([*content.models, *content.lineup.tasks])}
    return templates


def _isolator(names: Sequence[str]) -> Callable[[str], Markup]:
    """Return a function that escapes a sentence, and keeps its right-to-left names in their places."""
    turned = sorted(filter(_RIGHT_TO_LEFT.search, map(shareable, names)), key=len, reverse=True)
    pattern = re.compile(f"({'|'.join(map(re.escape, turned)) or '(?!)'})")

    def isolated(text: str) -> Markup:
        pieces = enumerate(pattern.split(shareable(text)))
        return Markup().join(Markup("<bdi>{}</bdi>").format(piece) if at % 2 else escape(piece) for at, piece in pieces)

    return isolated
