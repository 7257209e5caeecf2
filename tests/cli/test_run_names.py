"""What commands say when a model is named where a run is wanted."""

import pytest


@pytest.mark.parametrize("command", ["show", "score", "remove", "diagnose", "audit"])
def test_a_model_in_the_place_of_a_run_gets_its_runs_named(hemm, write_rows, command):
    task = write_rows([{"question": "?", "answer": "yes"}])
    for label in ("main", "step 4"):
        id = hemm("run", "-m", "constant:yes", "-o", f"label={label}", "-t", task, "--json").result["run"]
    assert "main = step 4" in hemm("list", "runs").out
    assert f"'step 4' is a model. Name one of its runs: {id} (data.jsonl)." in hemm(command, "step 4", code=2).err
