"""What a log file is told of long work."""

import logging
from types import SimpleNamespace

from primacy import progress


def told(monkeypatch, caplog, steps):
    """The lines for 100 units of work, done in `steps` of (time, amount)."""
    now = [0.0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with caplog.at_level(logging.INFO, "primacy"), progress.progress("Work", 100) as advance:
        for now[0], amount in steps:
            advance(amount)
    return caplog.messages


def test_the_time_left_leaves_out_a_slow_start(monkeypatch, caplog):
    lines = told(monkeypatch, caplog, [(600, 1), (660, 9)])
    assert lines == ["Work: 1%", "Work: 10%, about 10 min left"]


def test_the_time_left_forgets_a_fast_warm_up(monkeypatch, caplog):
    lines = told(monkeypatch, caplog, [(60, 1), (120, 9), (180, 1)])
    assert lines[-1] == "Work: 11%, about 89 min left"
