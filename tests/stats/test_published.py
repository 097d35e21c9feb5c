"""Fetching the authors' curves, from a loopback server with an archive laid out like theirs."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from primacy.errors import PrimacyError
from primacy.stats import published

CONTROL = ["agent", "task", "seed", "env_step", "return"]
EXPECTED = {
    "sac": pd.DataFrame([("sac+resets_rr32", "a-b", 3, 5000, 0.3)], columns=CONTROL),
    "drq": pd.DataFrame([("drq", "a-b", 0, 10, 1.5), ("drq", "a-b", 0, 20, 2)], columns=CONTROL),
    "spr": pd.DataFrame(
        [("SPR+resets", "upndown", n // 10, 10_000 * (n % 10 + 1), n / 7) for n in range(20)],
        columns=["agent", "game", "run", "agent_step", "hns"],
    ),
}


def archive(sac="5000 0.3\n", arrange=np.asarray):
    content, scores = io.BytesIO(), io.BytesIO()
    np.save(scores, arrange(np.arange(20).reshape(2, 10) / 7))
    with zipfile.ZipFile(content, "w") as zipped:
        sac_folder = "max_steps_9_resets_True_config.updates_per_step_32_reset_interval_2"
        zipped.writestr(f"top/curves/sac/{sac_folder}/a-b/3.txt", sac)
        zipped.writestr("top/curves/drq/max_steps_9_resets_False/a-b/0.txt", "10 1.5\n20 2.0\n")
        zipped.writestr("top/curves/spr/SPR+resets_up_n_down.npy", scores.getvalue())
    return content.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A list of the answers that the server has yet to give."""
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = answers.pop(0) if answers else None
            self.send_response(200 if answer else 503)
            self.end_headers()
            self.wfile.write(answer or b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PRIMACY_DATA", str(tmp_path))
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(
            published, "ARCHIVE_URL", f"http://127.0.0.1:{server.server_port}/a.zip"
        )
        monkeypatch.setattr(
            published, "DIGESTS", {n: published.digest(t) for n, t in EXPECTED.items()}
        )
        yield answers
        server.shutdown()


@pytest.mark.parametrize("arrange", [np.asarray, np.transpose])
def test_curves_become_long_tables_and_are_fetched_once(served, arrange):
    served.append(archive(arrange=arrange))
    paths = published.fetch_scores()
    for path, expected in zip(paths, EXPECTED.values(), strict=True):
        pd.testing.assert_frame_equal(pd.read_csv(path), expected)
    assert published.fetch_scores() == paths  # A second request would fail.


def test_a_corrupt_copy_is_set_aside_and_a_failed_download_repeated(served, tmp_path):
    served += [archive(), None, None, archive()]
    published.fetch_scores()[0].write_bytes(b"rubbish")
    pd.testing.assert_frame_equal(pd.read_csv(published.fetch_scores()[0]), EXPECTED["sac"])
    assert (tmp_path / "scores/replaced-1/primacy_sac.csv.gz").read_bytes() == b"rubbish"


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([archive(sac="5000 0.4\n")], "curves for sac .* not the expected numbers"),
        ([archive(arrange=lambda scores: scores.astype(object))], "damaged"),
        ([archive()[:200]], "damaged"),
        ([], "Could not download"),
    ],
)
def test_wrong_content_is_not_saved(served, tmp_path, answers, message):
    served += answers
    with pytest.raises(PrimacyError, match=message):
        published.fetch_scores()
    assert not (tmp_path / "scores/primacy_sac.csv.gz").exists()


def test_the_pinned_digests_are_those_of_the_reference_tables(data_folder):
    for name, pinned in published.DIGESTS.items():
        assert (
            published.digest(pd.read_csv(data_folder / f"scores/primacy_{name}.csv.gz")) == pinned
        )
