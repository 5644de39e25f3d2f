import threading

import pytest

from ou3d.core.threads import in_order, thread_count, together


@pytest.fixture(autouse=True)
def six_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "6")


def test_jobs_run_at_once_and_share_the_threads():
    meeting = threading.Barrier(3, timeout=30)
    assert together(*[lambda: (meeting.wait() < 3, thread_count())] * 3) == [(True, 2)] * 3
    assert together(thread_count) == [6] == [thread_count()]


def test_only_a_few_results_wait_to_be_taken():
    handed_out = []
    jobs = ((handed_out.append(number), lambda number=number: number)[1] for number in range(20))
    for number, result in enumerate(in_order(jobs, 3)):
        assert result == number and len(handed_out) <= number + 3


def test_the_next_job_runs_with_every_thread_while_a_result_is_used():
    begun = threading.Event()
    results = in_order([thread_count, begun.set], 1, ahead=1)
    assert next(results) == 6 and begun.wait(30)


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        together(int, lambda: 1 / 0, int)
