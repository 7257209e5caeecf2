"""Concurrency, rate limits, retries and stopping, against backends that live in the test."""

import asyncio
import itertools
import time

import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemm_core import InputError, QuotaError, RateLimitError, Reply, SampleError, TransientError, evaluate, open_store


class Hosted:
    """Echoes the question after `latency`, unless `fault(self, question)` returns an error to raise after `delay`."""

    def __init__(self, fault=lambda *_: None, latency=0.01, delay=0.002):
        self.fault, self.latency, self.delay = fault, latency, delay
        self.flying, self.starts, self.levels, self.asked, self.answered = 0, [], [], [], []

    async def generate(self, request):
        question = int(request.text)
        self.starts.append(time.monotonic())
        self.asked.append(question)
        if error := self.fault(self, question):
            await asyncio.sleep(self.delay)
            raise error
        self.flying += 1
        self.levels.append(self.flying)
        await asyncio.sleep(self.latency)
        self.flying -= 1
        self.answered.append(question)
        return Reply(request.text)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def run(model, count, store=None, **options):
        rows = [{"question": str(at), "answer": str(at)} for at in range(count)]
        store = store or tmp_path_factory.mktemp("store")
        return evaluate(model, rows, metrics="exact-match", prompt="{{ question }}", options=options, store=store)

    return run


def test_concurrency_is_reached_and_never_passed(run):
    model = Hosted(latency=0.15)
    assert run(model, 40, concurrency=8)[0].answered == 40
    assert max(model.levels) == 8


def test_a_picture_is_decoded_once_for_its_questions_that_wait_together(picture, monkeypatch):
    names, checked, draft = [picture("a.png"), picture("b.png", "blue")], [], PIL.Image.Image.draft

    def slow_draft(picture, mode, size):
        if size == (1, 1):
            checked.append(picture)
            time.sleep(0.1)
        return draft(picture, mode, size)

    monkeypatch.setattr(PIL.Image.Image, "draft", slow_draft)
    rows = [{"image": names[at % 2], "question": str(at), "answer": str(at)} for at in range(16)]
    assert evaluate(Hosted(), rows, metrics="exact-match")[0].metrics["exact-match"].value == 1
    assert len(checked) == 2


def test_concurrency_halves_once_for_a_round_of_rate_limits_and_recovers(run, capsys):
    model = Hosted(lambda self, _: len(self.asked) <= 8 and RateLimitError("Slow down.", 0.3), latency=0.1, delay=0.3)
    assert run(model, 100, concurrency=8)[0].answered == 100
    assert max(model.levels[:4]) == 4
    assert max(model.levels[:8]) <= 5
    assert max(model.levels) == 8
    assert capsys.readouterr().err.count("Waiting") == 1


def test_a_rate_limit_holds_up_the_other_samples_too(run):
    model = Hosted(lambda self, _: len(self.asked) == 1 and RateLimitError("Slow down.", 0.4), latency=0.1)
    run(model, 6, concurrency=2)
    assert model.starts[2] - model.starts[0] >= 0.4


def test_a_service_that_takes_fewer_calls_at_once_fails_no_sample(run):
    model = Hosted(lambda self, _: self.flying >= 3 and RateLimitError("Too many at once.", 0.01))
    assert run(model, 80, concurrency=32, retries=1)[0].answered == 80
    assert len(model.asked) < 80 * 1.75


def test_requests_per_minute_count_retries_too(run):
    model = Hosted(lambda self, _: len(self.asked) == 1 and TransientError("Busy.", 0.01))
    run(model, 6, rpm=600)
    assert len(model.starts) == 7
    assert min(after - before for before, after in itertools.pairwise(model.starts)) >= 0.09


def test_endless_server_errors_end_after_the_retries(run):
    model = Hosted(lambda _, question: question == 0 and TransientError("Busy.", 0))
    results = run(model, 3, retries=3)
    assert (results.exit_code, results[0].failed, model.asked.count(0)) == (3, 1, 4)


def test_a_dead_service_ends_the_run_long_before_the_samples_do(run):
    model = Hosted(lambda self, _: len(self.asked) > 20 and TransientError("Busy.", 0))
    results = run(model, 500, retries=2)
    assert (results.exit_code, results[0].answered, results[0].status) == (3, 20, "stopped")
    assert len(model.asked) <= 20 + 2 * 18 * 3
    assert "seems to be down" in results.problems[0]


def test_endless_rate_limits_end_the_run(run, monkeypatch):
    monkeypatch.setattr("hemm_core.queues.hosted._LONGEST_BLOCK", 0.1)
    model = Hosted(lambda *_: RateLimitError("Slow down.", 0.01))
    results = run(model, 500, retries=1)
    assert "turned away every call" in results.problems[0]
    assert len(model.asked) < 40


@pytest.mark.parametrize("wait", [-5, float("nan")])
def test_a_senseless_wait_is_a_short_one(run, wait):
    assert run(Hosted(lambda self, _: len(self.asked) == 1 and RateLimitError("Odd.", wait)), 1)[0].answered == 1


@pytest.mark.parametrize("error", [InputError("Bad key."), QuotaError("No credit.")])
def test_a_stop_keeps_the_calls_in_flight_and_drops_those_that_wait(run, error, tmp_path):
    faults = {3: TransientError("Busy.", 500), 4: error}
    model = Hosted(lambda self, _: faults.get(len(self.asked)), latency=0.3)
    try:
        run(model, 50, store=tmp_path, concurrency=3)
    except InputError:
        assert isinstance(error, InputError)
    with open_store(tmp_path) as store:
        (stored,) = store.runs()
    assert (len(model.asked), stored.answered, stored.failed, stored.pending) == (4, 2, 0, 48)


def test_it_works_inside_a_running_event_loop(run):
    async def notebook():
        return run(Hosted(), 3)

    assert asyncio.run(notebook())[0].answered == 3


@settings(max_examples=20)
@given(
    st.lists(st.sampled_from([None, None, TransientError, RateLimitError, SampleError]), max_size=8), st.integers(1, 5)
)
def test_whatever_the_faults_each_sample_is_paid_once_and_keeps_its_own_reply(run, faults, concurrency):
    errors = iter(fault and (fault("No.") if fault is SampleError else fault("Later.", 0)) for fault in faults)
    model = Hosted(lambda *_: next(errors, None), latency=0.001)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hemm_core.queues.hosted.random.uniform", lambda *_: 0.01)
        (result,) = run(model, 12, concurrency=concurrency, retries=8)
    assert (result.failed, result.answered) == (faults.count(SampleError), len(set(model.answered)))
    assert len(model.answered) == 12 - result.failed
    assert max(model.levels) <= concurrency
    assert result.metrics["exact-match"].value == 1
