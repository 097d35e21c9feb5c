"""The models that are scored, and the variants of ours that each change one idea."""

OURS = "anchored-habit"
SAMPLER = "instance-based"
# The last rival has the bounds of our habit and our lapse rate, so that they cannot be why we win.
TRACES = ("ric+trace", "arbitrary+trace", "arbitrary+habit+exploration=0.005")
RIVALS = ("ric", "arbitrary", *TRACES)

_CHOICE = "range-softmax+habit"
_INCURIOUS = f"anchored-start+free-first-rate+{_CHOICE}"
_NO_PRIMACY = f"anchored-start+recent-mean+{_CHOICE}+curiosity"

VARIANTS = {
    "No curiosity": _INCURIOUS,
    "Optimism in place of curiosity": f"{_INCURIOUS}+optimistic+exploration=0.0001:0.5",
    "Values that start at 0": f"{OURS}+fixed-start",
    "First learning rate of 1": f"{OURS}+first-outcome",
    "One learning rate for all outcomes": f"anchored-start+{_CHOICE}+curiosity",
    "No extra weight for any first outcome": _NO_PRIMACY,
    "Equal weights for all outcomes": f"anchored-start+running-mean+{_CHOICE}+curiosity",
    "A first outcome that lasts": f"{OURS}+lasting-first",
}

# The two assumptions of `ric`, one at a time.
CLAIMS = {
    "Neither": "fixed-start",
    "Optimism alone": "optimistic",
    "First learning rate of 1 alone": "first-outcome",
    "Both, which is ric": "ric",
}

RECOVERED = (OURS, _NO_PRIMACY, TRACES[-1], "ric+trace", "ric")
