# The checks that are too heavy for `make test`. `.ci/run` calls them all.
.PHONY: test-slow test-slurm

# These also run the code as users get it, with all of XLA's optimisation.
test-slow: sync
	XLA_FLAGS= $(BIN)/$(PYTEST) -m slow tests

test-slurm: sync
	$(BIN)/pytest -m slurm tests/sweeps
