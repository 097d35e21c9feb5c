"""What `doctor` says of a GPU. A script stands in for the driver, and metadata for the plugins."""

import sys
from importlib.metadata import version

import pytest

from primacy import InputError, PrimacyError, gpus
from primacy.errors import how_to_install

T4, V100 = "580.65.06, 7.5, Tesla T4", "580.65.06, 7.0, Tesla V100"
JAXLIB = version("jaxlib")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def build(answer, **plugins):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\n")
        (tmp_path / "nvidia-smi").chmod(0o700)
        for extra, number in plugins.items():
            folder = tmp_path / f"jax_{extra}_plugin-{number}.dist-info"
            folder.mkdir()
            (folder / "METADATA").write_text(f"Name: jax-{extra}-plugin\nVersion: {number}\n")

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAX_PLATFORMS")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    found = gpus.distributions
    monkeypatch.setattr(gpus, "distributions", lambda name: found(name=name, path=[str(tmp_path)]))
    return build


def test_no_gpu_and_a_gpu_in_use_are_both_fine(machine):
    assert "no NVIDIA driver" in gpus.check("cpu")
    machine(T4)
    assert gpus.check("gpu") == "JAX uses the GPU"


@pytest.mark.parametrize(
    ("answer", "plugins", "kind", "words"),
    [
        (T4, {}, InputError, r"Tesla T4.*\.\[cuda13\].*EXTRAS=cuda13"),
        (V100, {}, InputError, r"\.\[cuda12\]"),
        ("550.54.15, 8.0, NVIDIA A100", {}, InputError, r"\.\[cuda12\]"),
        ("520.61, 8.0, NVIDIA A100", {}, InputError, "needs driver 525"),
        ("No devices were found", {}, InputError, r"no GPU \(No devices were found\)"),
        (T4, {"cuda13": "0.4.1"}, PrimacyError, f"cuda13 {JAXLIB}, and has cuda13 0.4.1"),
        (V100, {"cuda13": JAXLIB}, PrimacyError, r"has cuda13.*\.\[cuda12\]"),
        (T4, {"cuda12": JAXLIB, "cuda13": JAXLIB}, PrimacyError, "takes one plugin"),
        (T4, {"cuda12": JAXLIB}, PrimacyError, "LD_LIBRARY_PATH"),
    ],
)
def test_an_unused_gpu_gets_its_cause_and_remedy(machine, answer, plugins, kind, words):
    machine(answer, **plugins)
    with pytest.raises(PrimacyError, match=words) as raised:
        gpus.check("cpu")
    assert raised.type is kind


@pytest.mark.parametrize(
    ("name", "value"), [("JAX_PLATFORMS", "cpu"), ("CUDA_VISIBLE_DEVICES", "")]
)
def test_a_gpu_that_the_user_hid_is_not_called_broken(machine, monkeypatch, name, value):
    machine(T4, cuda13=JAXLIB)
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name):
        gpus.check("cpu")


@pytest.mark.parametrize(("python", "second_step"), [((3, 12), False), ((3, 13), True)])
def test_dm_control_comes_apart_where_labmaze_has_no_build(monkeypatch, python, second_step):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", python)
        advice = how_to_install("control"), how_to_install("atari")
    assert ["--no-deps dm-control" in each for each in advice] == [second_step, False]
