"""The models that are scored, and the variants of ours that each change one idea."""

OURS = "anchored-habit"
SAMPLER = "instance-based"
# The last rival has the bounds of our habit and our lapse rate, so that they cannot be why we win.
TRACES = ("ric+trace", "arbitrary+trace", "arbitrary+habit+exploration=0.005")
RIVALS = ("ric", "arbitrary", *TRACES)
RECOVERED = (OURS, "ric+trace", "ric")

_CHOICE = "range-softmax+habit"

VARIANTS = {
    "No curiosity": f"anchored-start+free-first-rate+{_CHOICE}",
    "Optimism in place of curiosity": f"anchored-start+free-first-rate+{_CHOICE}+optimistic",
    "First learning rate of 1": f"{OURS}+first-outcome",
    "One learning rate for all outcomes": f"anchored-start+{_CHOICE}+curiosity",
    "No extra weight for any first outcome": f"anchored-start+recent-mean+{_CHOICE}+curiosity",
    "Equal weights for all outcomes": f"anchored-start+running-mean+{_CHOICE}+curiosity",
    "A first outcome that lasts": f"{OURS}+lasting-first",
}
