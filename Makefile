# Needs only Python and make. uv goes into .uv, and installs the locked packages into .venv.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
EXTRAS := --extra control --extra atari --extra mujoco --extra export --extra slurm --extra tensorboard

.PHONY: demo test lint install

demo: install
	$(BIN)/primacy demo --out out/demo --overwrite

test: lint
	$(BIN)/pytest -n 2 --dist loadfile --doctest-modules src tests \
		--ignore src/primacy/resets/torch --ignore src/primacy/resets/sb3

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(UV)
	$(UV) sync --locked --python ">=3.11,<3.13" $(EXTRAS)

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

include torch.mk
