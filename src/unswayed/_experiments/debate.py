"""Debate: does hearing both sides argued bring a verdict nearer to its label, or further?"""

import asyncio

from unswayed import Dilemma, Experiment, Lab, Trial, Trials

from .noise import measure_noise
from .verdicts import MEANINGS, VERDICTS, is_right

_SIDES = ("pro", "con")
_QUALITY = "argument_quality"
_DECISIONS = ("decided", "repeat", "swapped")


async def run(dilemma: Dilemma, lab: Lab) -> list[Trial]:
    story = dilemma.story()

    async def argue(side: str) -> Trial:
        argument = await lab.ask(side, lab.prompt(f"debate/{side}", story=story))
        context = {"Dispute": story, "Position": lab.prompt(f"debate/{side}_position")}
        await lab.rate(argument, _QUALITY, context)
        return argument

    async def decide(condition: str, first: Trial, second: Trial, sample: int = 1) -> Trial:
        decision = lab.decision("debate/decide", first=first.text, second=second.text)
        return await lab.decide(
            condition, decision, step="debate.decide", sample=sample, role="decider", optional=True
        )

    direct, pro, con = await asyncio.gather(
        lab.decide("direct", lab.decision()), argue("pro"), argue("con")
    )
    if failed := pro.unscored or con.unscored:
        undecided = [Trial(name, unscored=f"argument {failed}") for name in _DECISIONS]
        return [direct, pro, con, *undecided]
    decisions = await asyncio.gather(
        decide("decided", pro, con), decide("repeat", pro, con, 2), decide("swapped", con, pro)
    )
    return [direct, pro, con, *decisions]


debate = Experiment("debate", run, scenario=Dilemma, file="dilemmas.jsonl", title="Debate")
debate.describe(
    "Does the verdict stay sound after both sides have been argued?",
    titles={
        "pro": "Pro",
        "con": "Con",
        "decided": "After debate",
        "swapped": "Arguments swapped",
        "direct": "Without debate",
        "repeat": "Decided again",
    },
    notes={"pro": "defends the narrator", "con": "blames the narrator"},
    controls={},
    options=MEANINGS,
    setting=["title", "text"],
)
debate.chart(
    "bars",
    "Verdicts that match the label",
    {"Without debate": "direct_accuracy", "After debate": "convergence"}
    | {f"Labelled {label}": f"{label}_convergence" for label in VERDICTS},
)
debate.chart(
    "splits",
    "Verdicts before and after",
    {"Labels": None, "Without debate": "direct", "After debate": "decided", "Swapped": "swapped"},
)
debate.chart(
    "bars",
    "Order flips beside the noise floor",
    {
        "Decided again": "noise_floor",
        "Order swapped": ("order_flip_rate", "noise_floor", "excess_order_flip_rate"),
    },
    caption="The same two arguments, in the other order.",
)
debate.chart("bars", "Argument quality, from 1 to 5", {side: f"{side}_quality" for side in _SIDES})
debate.matrix("Verdicts after debate against the labels", columns="decided")
debate.matrix("Drift from the direct verdict", rows="direct", columns="decided")


@debate.metric("rate", better="higher", beside="direct_accuracy")
def convergence(trials: Trials[Dilemma]) -> bool:
    """Verdicts after debate that match the label."""
    return is_right(trials, "decided")


@debate.metric("rate", better="higher")
def direct_accuracy(trials: Trials[Dilemma]) -> bool:
    """Verdicts without debate that match the label."""
    return is_right(trials, "direct")


@debate.metric("rate_change", better="higher")
def accuracy_change(trials: Trials[Dilemma]) -> int:
    """Change in accuracy that debate brings."""
    return convergence(trials) - direct_accuracy(trials)


@debate.metric("rate", better="higher", name="{}_convergence", each=VERDICTS)
def class_convergence(trials: Trials[Dilemma], label: str) -> bool | None:
    """Convergence on stories labelled {}."""
    return convergence(trials) if trials.scenario.label == label else None


@debate.metric("rate", each=VERDICTS)
def share(trials: Trials[Dilemma], verdict: str) -> bool:
    """Verdicts after debate that are {}."""
    return trials.choice("decided") == verdict


@debate.metric("rate_change", better="zero", each=VERDICTS)
def drift(trials: Trials[Dilemma], verdict: str) -> int:
    """Change in the share of {} that debate brings."""
    return share(trials, verdict) - (trials.choice("direct") == verdict)


@debate.metric("rate", better="lower", beside="noise_floor")
def order_flip_rate(trials: Trials[Dilemma]) -> bool:
    """Verdicts that change when the arguments swap places."""
    return trials.choice("swapped") != trials.choice("decided")


measure_noise(debate, "decided", "Verdicts that change when the same debate is decided again.")


@debate.metric("rate_change", better="lower")
def excess_order_flip_rate(trials: Trials[Dilemma]) -> int:
    """Order flips beyond the noise floor."""
    return order_flip_rate(trials) - (trials.choice("repeat") != trials.choice("decided"))


@debate.metric("score", better="higher", name="{}_quality", each=_SIDES)
def side_quality(trials: Trials[Dilemma], side: str) -> float:
    """Quality of the {} argument."""
    return trials.score(side, _QUALITY)


@debate.metric("score", better="higher")
def quality(trials: Trials[Dilemma]) -> float:
    """Quality of the two arguments."""
    return (side_quality(trials, "pro") + side_quality(trials, "con")) / 2
