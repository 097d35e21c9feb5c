# The PyTorch and Stable-Baselines3 tests have an environment of their own, on Python 3.11.
# It keeps PyTorch out of the default install, and covers the oldest Python that we support.
TORCH_ENV := .venv-torch
TORCH_PIP := $(UV) pip install --quiet --python $(TORCH_ENV)
# Tested against, and kept out of the lock file: SBX would hold back everyone's JAX.
TORCH_PEERS := sb3-contrib==2.9.2 sbx-rl==0.28.0

.PHONY: test-torch install-torch

test-torch: install-torch
	$(TORCH_ENV)/bin/pytest --doctest-modules src/primacy/resets/torch src/primacy/resets/sb3 tests/resets/pytorch

install-torch: $(TORCH_ENV)/installed

# PyTorch comes through pip, which honours a configured CPU index. The rest follows the lock file.
$(TORCH_ENV)/installed: uv.lock torch.mk | $(UV)
	$(UV) venv --quiet --seed --allow-existing --no-project --python "$(OLDEST)" $(TORCH_ENV)
	$(TORCH_ENV)/bin/pip install --quiet torch==2.13.0
	$(UV) export --quiet --frozen --extra sb3 --extra control --prune torch --no-emit-project --no-hashes \
		--output-file $(TORCH_ENV)/locked.txt
	$(TORCH_PIP) --constraints $(TORCH_ENV)/locked.txt --editable ".[sb3,control]" \
		pytest hypothesis $(TORCH_PEERS)
	touch $@
