import errno
import json
import shutil
from itertools import count
from pathlib import Path

import pytest

from primacy import InputError, PrimacyError
from primacy.outputs import publishing, staging

OLD = {"page.html": "old", "a.csv": "old", "figures/old.png": "old"}
NEW = {"page.html": "new", "a.csv": "new", "tables/new.csv": "new"}


def publish(out, files, main="page.html", **options):
    with publishing(out, main, **options) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


def visible(folder):
    names = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        n.as_posix(): path.read_text() for n, path in names.items() if ".primacy" not in n.parts
    }


def test_a_result_replaces_its_earlier_self_and_leaves_other_results(tmp_path):
    publish(tmp_path, OLD)
    publish(tmp_path, {"fits.json": "fit"}, "fits.json")
    publish(tmp_path, NEW, overwrite=True)
    assert visible(tmp_path) == NEW | {"fits.json": "fit"}
    assert not (tmp_path / "figures").exists()


def test_a_nested_result_can_later_be_replaced_alone(tmp_path):
    with publishing(tmp_path, "page.html") as folder:
        publish(folder, {"summary.json": "old", "spare.csv": "old"}, "summary.json")
        publish(folder, OLD)
    publish(tmp_path, {"summary.json": "new"}, "summary.json", overwrite=True)
    assert visible(tmp_path) == OLD | {"summary.json": "new"}


def test_an_edited_result_is_the_users(tmp_path):
    publish(tmp_path, OLD)
    for name in ("a.csv", "figures/old.png"):
        (tmp_path / name).write_text("edited")
    with pytest.raises(InputError, match=r"a\.csv has changed"):
        publish(tmp_path, NEW, overwrite=True)
    (tmp_path / "a.csv").unlink()
    publish(tmp_path, NEW, overwrite=True)
    assert visible(tmp_path) == NEW | {"figures/old.png": "edited"}


@pytest.mark.parametrize(
    ("name", "target"), [("a.csv", "a.csv"), ("a.csv", "gone"), ("figures", "")]
)
def test_nothing_is_written_through_a_link(tmp_path, name, target):
    elsewhere, out = tmp_path / "elsewhere", tmp_path / "out"
    publish(elsewhere, OLD)
    out.mkdir()
    (out / name).symlink_to(elsewhere / target)
    with pytest.raises(InputError, match="no record"):
        publish(out, OLD | NEW, overwrite=True)
    assert (out / name).is_symlink() and visible(elsewhere) == OLD


def test_the_folder_itself_may_be_a_link(tmp_path):
    publish(tmp_path / "real", OLD)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    publish(tmp_path / "link", NEW, overwrite=True)
    assert visible(tmp_path / "real") == NEW


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade primacy"), ({"files": {"../x": None}}, "another folder")],
)
def test_a_newer_or_straying_manifest_is_refused(tmp_path, change, message):
    publish(tmp_path, OLD)
    path = tmp_path / ".primacy/page.html.manifest"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        publish(tmp_path, NEW, overwrite=True)
    assert visible(tmp_path) == OLD


def test_a_manifest_of_version_1_is_read(tmp_path):
    sha256_of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    (tmp_path / ".primacy").mkdir()
    (tmp_path / ".primacy/page.html.manifest").write_text(
        json.dumps({"format_version": 1, "files": {"stale.csv": sha256_of_abc}})
    )
    (tmp_path / "stale.csv").write_text("abc")
    publish(tmp_path, NEW, overwrite=True)
    assert visible(tmp_path) == NEW


def test_a_failure_leaves_no_new_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), publishing(tmp_path / "a/b", "page.html") as folder:
        (folder / "a.csv").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        publish(tmp_path / "file/inside", NEW)


def test_a_full_disk_or_a_kill_at_any_move_leaves_one_whole_result(tmp_path, monkeypatch):
    """A copy of the folder at that moment is what a kill would have left."""
    for failing in count():
        out, killed, moves = tmp_path / f"out-{failing}", tmp_path / f"killed-{failing}", count()

        def rename(source, target, out=out, killed=killed, moves=moves, failing=failing):
            if next(moves) == failing:
                shutil.copytree(out, killed)
                raise OSError(errno.ENOSPC, "No space left on device")
            Path(source).replace(target)

        publish(out, OLD)
        with monkeypatch.context() as patch:
            patch.setattr(staging, "rename", rename)
            try:
                publish(out, NEW, overwrite=True)
                break
            except PrimacyError as error:
                assert "Earlier results are intact" in str(error)
        left = visible(killed)
        assert left == OLD or ("page.html" not in left and len(set(left.values())) <= 1)
        with pytest.raises(InputError, match="--overwrite"):
            publish(killed, NEW)
        assert visible(out) == visible(killed) == OLD
    assert (failing, visible(out)) == (8, NEW)
