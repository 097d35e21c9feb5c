# Needs only Python and make. uv goes into .uv, and installs the locked packages into .venv.
# `make install PYTHON=python3.14 EXTRAS=cuda13` chooses the Python and adds extras. Both stay.
UV := .uv/bin/uv
BIN := .venv/bin
SUPPORTED := >=3.11,<3.15
USUAL_EXTRAS := control atari mujoco export slurm tensorboard
SYNC = $(UV) sync --locked --inexact $(addprefix --extra ,$(USUAL_EXTRAS) $(EXTRAS))
PYTEST := pytest -n 2 --dist loadfile
# The adapters for PyTorch have their own target.
DOCTESTS := --doctest-modules src --ignore src/primacy/resets/torch --ignore src/primacy/resets/sb3
QUICK_TESTS := tests/*.py tests/tables tests/stats tests/choice_data/test_reader.py \
	tests/models/test_equations.py tests/deep/test_replay.py tests/resets/test_reset.py \
	tests/sweeps/test_plan.py tests/promises/test_surface.py

# Python then keeps the bytecode of what it imports. Compiling all of .venv takes a minute.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick lint install sync

demo: sync
	$(BIN)/primacy demo --out out/demo --overwrite

test: lint
	$(BIN)/$(PYTEST) -m "not slow and not slurm" $(DOCTESTS) tests

test-quick: sync
	$(BIN)/ruff check .
	$(BIN)/$(PYTEST) -m "not slow" $(QUICK_TESTS)

lint: sync
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: SYNC += --compile-bytecode
install: sync

sync: $(UV)
	$(SYNC) --python "$(or $(PYTHON),$(SUPPORTED))"

$(UV):
	$(or $(PYTHON),python3) -m venv .uv
	.uv/bin/pip install --quiet uv

include checks.mk docs.mk torch.mk
