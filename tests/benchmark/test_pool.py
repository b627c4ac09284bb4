"""No core is idle while a task waits for a model."""

import threading

import pytest

from fundusbench.benchmark.execution import pool, servers


@pytest.mark.parametrize(("workers", "is_lent"), [(None, True), (1, False)])
def test_the_next_case_is_made_while_a_slow_model_works(monkeypatch, workers, is_lent):
    monkeypatch.setattr(pool, "usable_cores", lambda: 1)
    monkeypatch.setattr(servers, "_SLOW_SECONDS", 0)
    waits, made = threading.Event(), threading.Event()

    def predict(processes):
        with processes.servers.turn("model"):
            waits.set()
            return made.wait(30 if is_lent else 0.2)

    with pool.Pool(workers) as engine:
        first = engine.submit(predict)
        waits.wait()
        engine.submit(lambda _: made.set())
        assert first.result() == is_lent
