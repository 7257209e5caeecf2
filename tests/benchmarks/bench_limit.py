"""`--limit 100` on 100,000 images: how many are opened, and how long the run takes.

The baseline is the least that a script could do: list the folder, draw 100 files, decode them.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import PIL.Image
import pyarrow as pa
import pyarrow.parquet as pq
from run import report

SPECIES, EACH, LIMIT = 10_000, 10, 100

HEMM = """
import atexit, sys
from hemm_core import Image
from hemm_core.__main__ import start

opened, read = set(), Image.read
sys.addaudithook(lambda event, args: event == "open" and "/val/" in str(args[0]) and opened.add(str(args[0])))
Image.read = lambda image: (image.path or opened.add(image.name), read(image))[1]  # those that are not files
atexit.register(lambda: print(len(opened)))
start()
"""

BARE = f"""
import pathlib, random, PIL.Image
files = random.sample(sorted(pathlib.Path("inaturalist").rglob("*.jpg")), {LIMIT})
print(sum(PIL.Image.open(file).convert("RGB").width > 0 for file in files))
"""


def make(folder):
    buffer, rows = io.BytesIO(), []
    PIL.Image.new("RGB", (32, 32), "green").save(buffer, "JPEG")
    for species in range(SPECIES):
        species_folder = (
            folder / "inaturalist" / "val" / f"{species:05}_Kingdom_Phylum_Class_Order_Family_Genus_s{species}"
        )
        species_folder.mkdir(parents=True)
        for number in range(EACH):
            data = buffer.getvalue() + f"{species}-{number}".encode()
            (species_folder / f"{number}.jpg").write_bytes(data)
            rows.append(
                {"image": {"bytes": data, "path": f"{number}.jpg"}, "question": "Which?", "answer": species_folder.name}
            )
    pq.write_table(pa.Table.from_pylist(rows), folder / "images.parquet", row_group_size=100)


def timed(folder, program, *arguments):
    """Return the seconds that a program takes, and the count that it prints last."""
    environment = {**os.environ, "HEMM_CACHE": str(folder / "cache"), "HF_HUB_OFFLINE": "1"}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, int(done.stdout.split()[-1])


def hemm(folder, task, store):
    flags = ("--limit", str(LIMIT), "--metric", "exact-match", "--data-dir", ".", "--store", store)
    return timed(folder, HEMM, "run", "-m", "constant:x", "-t", task, *flags)


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    make(folder)
    (folder / "hub.yaml").write_text("data: {loader: hub, path: inaturalist/val}\ncolumns: {answer: label}\n")
    hemm(folder, "hub.yaml", "warming")  # `datasets` lists the folder once, and its table is kept
    baseline, _ = timed(folder, BARE)
    work, counts = f"`--limit {LIMIT}` on {SPECIES * EACH:,} images", []
    routes = {"inaturalist/val": "", "hemm/inaturalist": ", as `hemm/inaturalist`", "hub.yaml": ", by the `hub` loader"}
    for number, (task, route) in enumerate(routes.items()):
        seconds, opened = hemm(folder, task, f"store-{number}")
        counts.append(opened)
        measured = f"{seconds / baseline:.1f} times: {seconds:.1f} s against {baseline:.1f} s; {opened} opened"
        report(f"{work} in folders{route}", "listing the folder and decoding 100", measured)
    first, _ = hemm(folder, "images.parquet", "two")
    again, embedded = hemm(folder, "images.parquet", "three")
    measured = f"{embedded} opened; {again:.1f} s against {first:.1f} s"
    report(f"{work} in a Parquet file", "its first use, which writes the Arrow copy", measured)
    sys.exit({*counts, embedded} != {LIMIT})
