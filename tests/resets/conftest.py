from importlib.util import find_spec

# `make test-torch` runs these, in an environment that has PyTorch.
collect_ignore = [] if find_spec("torch") else ["pytorch"]
