"""The README's first command, outside the checkout."""

import pytest

pytestmark = pytest.mark.release

JOB = (
    "run -m hf:HuggingFaceTB/SmolVLM-256M-Instruct -o processor.do_image_splitting=false "
    "-t starter --metric accuracy --metric bartscore --limit 8"
)


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_the_main_job(environment, packages, source):
    clean = environment()
    clean.install(*(getattr(packages[key], source) for key in ("core", "hf", "neural-metrics")))
    (first,), (again,) = (clean.json(*JOB.split())["results"] for _ in range(2))
    assert (first["samples"], first["failed"], first["reused"], again["reused"]) == (8, 0, 0, 8)
    assert first["metrics"]["accuracy"]["value"] > 0.5
    assert -6 < first["metrics"]["bartscore"]["value"] < -1
    assert again["metrics"] == first["metrics"]
