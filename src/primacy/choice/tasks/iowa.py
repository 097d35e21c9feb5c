"""Iowa gambling (Bechara et al. 1994)."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy.choice.tasks.design import Participants, make_design, recorded
from primacy.choice.tasks.estimation import mean_of_others
from primacy.choice.tasks.misfit import Seen, combined
from primacy.choice.tasks.paradigm import Count, Paradigm
from primacy.choice.tasks.payoffs import Payoffs, draw
from primacy.choice.tasks.task import Columns, Task
from primacy.choice.trials import Trials

# Every ten cards of A or B lose 250 in all, and every ten of C or D win 250.
_GAINS = np.array([100.0, 100, 50, 50])
_LOSSES = np.array(
    [
        [150.0, 200, 250, 300, 350, 0, 0, 0, 0, 0],
        [1250, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        [25, 50, 50, 50, 75, 0, 0, 0, 0, 0],
        [250, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    ]
)
# Decks are in a fixed order if knowing a card's depth leaves less than this share of the error.
_ORDERED = 0.8


class Iowa(Paradigm):
    """Decks A and B gain 100 a card and lose in the long run; C and D gain 50, and win.

    In every ten cards, which are shuffled, A and B lose 1,250, and C and D lose 250. A and C lose
    on five cards of the ten, and B and D on one.

    Trials show this task if they have four options, with `gain` and `loss`. If people met the same
    cards in the same order, so do the models that replay it, and a deck restarts after the last
    card that anyone saw. Otherwise cards are redrawn from their deck. No deck runs out.
    """

    name: ClassVar = "iowa"
    models: ClassVar = ("chance", "win-stay", "pvl-delta", "vpp", "orl", "orl+free-first-rate")

    trials: Count = 100
    blocks: Count = 1

    def plan(self, participants: Participants, seed: int) -> Task:
        return Task(
            self.name,
            design=make_design(participants=participants, trials=self.trials, blocks=self.blocks),
            options=tuple("ABCD"),
            start=_shuffle,
            respond=_deal,
            models=self.models,
            payoff_description="Each deck deals the same ten cards again and again, shuffled.",
        )

    @staticmethod
    def is_shown_by(trials: Trials) -> bool:
        return len(trials.options) == 4 and {"gain", "loss"} <= set(trials.frame)

    @classmethod
    def replay(cls, trials: Trials) -> Task:
        """A card follows from how many were taken from its deck, not from the trial's number."""
        frame, seen = trials.frame, Seen.of(trials)
        listed = frame.columns.isin([f"payoff_{label}" for label in trials.options]).any()
        if listed or len(seen.row) != (trials.choice_codes >= 0).sum() or trials.contexts:
            return super().replay(trials)
        version = pd.factorize(frame.get("problem", 0 * frame["trial"]))[0]
        deck = version[seen.row] * len(trials.options) + seen.option
        card = pd.Series(deck).groupby([trials.block_codes[seen.row], deck]).cumcount().to_numpy()
        anywhere = mean_of_others(deck, seen.payoff, seen.payoff)
        in_place = mean_of_others(combined(deck, card), seen.payoff, anywhere)
        errors = [np.mean((seen.payoff - mean) ** 2) for mean in (anywhere, in_place)]
        ordered = errors[1] < _ORDERED * errors[0]
        misfit = seen.misfit(seen.payoff - (in_place if ordered else anywhere), errors[0])
        method = "drawn from all that were seen in that deck"
        if ordered:
            method = "those seen at the same depth of that deck, which restarts after the last seen"
        doubt = (
            f"The decks cannot be told from the people's cards. If cards are {method}, {misfit}. "
            "If there were several versions of the task, name their column with --problem."
        )
        decks = (version.max() + 1) * len(trials.options)
        if len(np.unique(deck)) < decks:
            doubt = "Nobody chose one of the decks, so its cards are unknown. Add participants."
        fields = recorded(trials)
        fields["schedule"] |= {"version": version}
        cards = frame.iloc[seen.row].filter(["reward", "gain", "loss"])
        return Task(
            cls.name,
            **fields,
            start=_count_from_zero,
            respond=_turn_over,
            settings=_Decks.of(cards, deck, card * ordered, decks, len(trials.options)),
            models=cls.models,
            payoff_description=f"Cards are {method}.",
            doubt=doubt if misfit.contradicts or len(np.unique(deck)) < decks else None,
        )


def _shuffle(settings: None, row: Columns, random: Any) -> Any:
    """For each deck, which of its ten cards are still to come."""
    return jnp.ones(_LOSSES.shape, bool)


def _deal(settings: None, left: Any, trial: Columns, deck: Any, random: Any) -> tuple[Any, Columns]:
    rank = left[deck].cumsum()
    card = jnp.argmax(rank > random[0] * rank[-1])
    left = left.at[deck, card].set(False)
    gain, loss = jnp.asarray(_GAINS)[deck], jnp.asarray(_LOSSES)[deck, card]
    refilled = left | ~left.any(axis=1, keepdims=True)
    return refilled, {"reward": gain - loss, "gain": gain, "loss": loss}


class _Decks(NamedTuple):
    """The cards that people saw. `places` draws a position in `cards` for each depth of a deck.

    Attributes:
        top: By version and deck, the distribution of its first card.
        depth: By version and deck, how many distributions it has.
    """

    cards: Columns
    places: Payoffs
    top: Any
    depth: Any

    @classmethod
    def of(
        cls, cards: pd.DataFrame, deck: np.ndarray, card: np.ndarray, decks: int, options: int
    ) -> "_Decks":
        depth = np.zeros(decks, int)
        np.maximum.at(depth, deck, card + 1)
        top = depth.cumsum() - depth
        place = top[deck] + card
        places = Payoffs.resampling(place.argsort(kind="stable"), np.bincount(place))
        columns = {str(name): each.to_numpy() for name, each in cards.items()}
        return cls(columns, places, top.reshape(-1, options), depth.reshape(-1, options))


def _count_from_zero(decks: _Decks, row: Columns, random: Any) -> Any:
    """How many cards have been taken from each deck."""
    return jnp.zeros(decks.top.shape[1], int)


def _turn_over(
    decks: _Decks, taken: Any, trial: Columns, deck: Any, random: Any
) -> tuple[Any, Columns]:
    which = trial["version"], deck
    card = draw(decks.places, decks.top[which] + taken[deck] % decks.depth[which], random[0])
    return taken.at[deck].add(1), {name: each[card] for name, each in decks.cards.items()}
