# The checks that are too heavy for `make test`. `.ci/run` calls them all.
# uv finds or downloads these Pythons. A path will do in place of a version.
OLDEST ?= 3.11
NEWEST ?= 3.14
# Between them, these tests use every dependency.
ACROSS_VERSIONS := -m "not slow" $(DOCTESTS) tests/*.py tests/tables tests/stats tests/choice_data \
	tests/promises tests/hierarchy tests/resets tests/models/test_fitting.py tests/pixels/test_atari.py \
	tests/deep/test_training.py tests/deep/test_own_environments.py tests/sweeps/test_plan.py

.PHONY: test-slow test-slurm test-newest test-lowest test-wheel

test-slow: sync
	$(BIN)/$(PYTEST) -m slow tests

test-slurm: sync
	$(BIN)/pytest -m slurm tests/sweeps

# The control suite is tried first as docs/install.md has users install it, without our tools.
test-newest: export UV_PROJECT_ENVIRONMENT := .venv-newest
test-newest: $(UV)
	$(UV) sync --quiet --locked --python "$(NEWEST)" --no-dev --extra control
	$(UV) export --quiet --frozen --no-emit-project --no-hashes --output-file .venv-newest/locked.txt
	$(UV) pip install --quiet --python .venv-newest --constraints .venv-newest/locked.txt --no-deps dm-control
	.venv-newest/bin/primacy doctor | grep "^ok  *Control suite"
	$(SYNC) --quiet --python "$(NEWEST)"
	.venv-newest/bin/$(PYTEST) $(ACROSS_VERSIONS)

# The tools for testing must make do with those versions. One test needs a sample of a later SciPy.
test-lowest: $(UV)
	$(UV) venv --quiet --clear --no-project --python "$(OLDEST)" .venv-lowest
	$(UV) pip install --quiet --python .venv-lowest --resolution lowest-direct --editable . \
		--requirements pyproject.toml $(addprefix --extra ,$(USUAL_EXTRAS))
	$(UV) pip freeze --quiet --python .venv-lowest --exclude-editable > .venv-lowest/lowest.txt
	$(UV) pip install --quiet --python .venv-lowest --constraints .venv-lowest/lowest.txt \
		arviz flax hypothesis pytest pytest-xdist statsmodels
	.venv-lowest/bin/$(PYTEST) $(ACROSS_VERSIONS) -k "not a_matlab_string_in_a_file"

# A wheel and a git URL must install the same files, so each tutorial need run from only one. The
# repository is a new one of the working tree. The tutorial with PyTorch borrows that environment.
WHEEL_ENV := $(CURDIR)/.venv-wheel
GIT := git --git-dir "$(WHEEL_ENV)/repository" --work-tree . -c user.name=test -c user.email=test
test-wheel: sync install-torch
	$(UV) venv --quiet --clear --seed --no-project --python $(BIN)/python "$(WHEEL_ENV)"
	$(UV) build --quiet --python $(BIN)/python --out-dir "$(WHEEL_ENV)/dist"
	$(UV) export --quiet --frozen --no-dev --no-emit-project --no-hashes --output-file "$(WHEEL_ENV)/locked.txt"
	$(UV) pip install --quiet --python "$(WHEEL_ENV)" --constraints "$(WHEEL_ENV)/locked.txt" "$(WHEEL_ENV)"/dist/*.whl
	$(GIT) init --quiet && $(GIT) add --all && $(GIT) commit --quiet --message "The working tree"
	"$(WHEEL_ENV)/bin/pip" install --quiet --no-deps --no-compile --target "$(WHEEL_ENV)/from-git" \
		"primacy @ git+file://$(WHEEL_ENV)/repository"
	diff --recursive "$(WHEEL_ENV)"/lib/*/site-packages/primacy "$(WHEEL_ENV)/from-git/primacy"
	"$(WHEEL_ENV)/bin/python" docs/run_tutorials.py group-difference own-environment
	PYTHONPATH="$(WHEEL_ENV)/from-git" $(TORCH_ENV)/bin/python docs/run_tutorials.py stalled-agent
