"""What a log file is told of long work."""

import logging
from types import SimpleNamespace

from primacy import progress


def test_the_time_left_leaves_out_a_slow_start(monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with caplog.at_level(logging.INFO, "primacy"), progress.progress("Work", 100) as advance:
        for now[0], amount in (600, 1), (660, 9):
            advance(amount)
    assert caplog.messages == ["Work: 1%", "Work: 10%, about 10 min left"]
