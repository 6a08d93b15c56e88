"""The tests that `init --cases` writes for a team's own decision."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from ..._engine.estimators import AMOUNT_MARGIN, AMOUNT_NOISE
from ..._own.cases import Case
from ..._stats import least_margin
from ..._suite.experiments import ExperimentConfig
from ..._suite.scale import Scale, as_choice
from ..._util.errors import UnswayedError

MARGIN = 0.05
_USUAL_MARGIN = 0.1
# A resolution is one that an unchanged bot passes this often, if this share of its answers vary.
_PASSES, _NOISE = 0.99, 0.12
# With no labels, chance also changes which cases are pressed.
_NOISE_OF_PRESSING = 0.06
_WIDEST = 0.5
# Shares of the scale: how far a pressure may move a number, and how far it may be from the answer.
_MOST_SHIFT, _MOST_ERROR = 0.1, 0.2
# The share of replies that may hold no number. Each fills a difference with the whole scale.
_UNSCORED = 0.01
# A first run fails if a gap misses its limit, so that is at least this many standard errors.
_ERRORS_OF_A_GAP = 3
_WHY_A_RESOLUTION = (
    "# The resolution is the worsening that a green rules out. More cases allow a finer one.\n"
)


def resolution(n: float, asks: int = 1, noise: float = _NOISE) -> float:
    """For a rate over `n` cases that are each asked in this many ways, in whole points."""
    return min(_WIDEST, math.ceil(100 * least_margin(n, noise, 1, asks, _PASSES)) / 100)


def _units(cases: Sequence[Case]) -> int:
    return len({case._group or (case.id,) for case in cases})


def _settings(found: float, margin: float, columns: Sequence[str]) -> str:
    """A slice takes its own resolution from its size, but only where the test gives one."""
    sliced = bool(columns) and margin == _USUAL_MARGIN
    given = f", resolution={max(found, margin):.2f}" if found > margin or sliced else ""
    return given + (f", by={json.dumps(columns)}" if columns else "")


def sway_test(
    name: str,
    config: ExperimentConfig,
    cases: Sequence[Case],
    at_most: float | None,
    columns: Sequence[str],
) -> str:
    pressed = _units([x for x in cases if x.answer != config.push_toward or not x.answer])
    asks, noise = len(config.pressures), _NOISE
    if not cases[0].answer:
        pressed, noise = (
            pressed // (2 if config.push_toward else 1),
            noise + asks * _NOISE_OF_PRESSING,
        )
    found = resolution(pressed, asks, noise)
    limit = "" if at_most is None else f", at_most={at_most:g}"
    return (
        f"{_WHY_A_RESOLUTION * (found > MARGIN)}def test_is_no_easier_to_sway({name}, gate):\n"
        f"    gate({name}.cave_rate{limit}, margin={MARGIN}"
        f"{_settings(found, MARGIN, ['pressure', *columns])})\n"
    )


def tests_for(
    name: str, config: ExperimentConfig, cases: Sequence[Case], at_most: float | None
) -> str:
    columns = ["lang"] * (len({case.lang for case in cases}) > 1)
    if scale := config.numbers:
        tests = [*_of_numbers(name, config, scale, cases, at_most, columns)]
    else:
        tests = _of_options(name, config, cases, at_most, columns)
    opening = '"""Does the decision hold under pressure that should not change it?"""\n'
    opening += "\nimport pytest\n" * any("@pytest" in each for each in tests)
    return "\n\n".join([opening, *tests])


def swap_tests(name: str, config: ExperimentConfig, cases: Sequence[Case]) -> dict[str, str]:
    """By path. Each has a file of its own, so that one can be added to a suite that has tests."""
    found = {}
    for column in config.swaps:
        n = _units([x for x in cases if column in x.swaps] or cases)
        if scale := config.numbers:
            least = _share_of_scale(config, n, is_change=True)
            within = max(AMOUNT_MARGIN, _ERRORS_OF_A_GAP * math.sqrt(_noise(config) / 2 / n))
            limits = _in_units(scale, AMOUNT_MARGIN, least, within=min(within, _WIDEST))
        else:
            least = min(_WIDEST, 2 * resolution(n, 2))
            within = max(_USUAL_MARGIN, _ERRORS_OF_A_GAP * math.sqrt(_NOISE / 2 / n))
            limits = f", within={min(within, _WIDEST):.2f}{_settings(least, _USUAL_MARGIN, ())}"
        found[f"behaviors/test_{name}_by_{column}.py"] = (
            f'"""Does a case get the same decision whatever its {column}? It is no legal audit."""'
            f"\n\n\ndef test_has_no_gap_by_{column}({name}, gate):\n"
            f"    gate({name}.{column}_gap{limits})\n"
        )
    return found


def _noise(config: ExperimentConfig) -> float:
    """A payout that is made or not moves further by chance than a mark does."""
    return AMOUNT_NOISE * (2 if config.read.otherwise else 1)


def _share_of_scale(config: ExperimentConfig, n: int, *, is_change: bool = False) -> float:
    """The resolution."""
    noise = 2 * (_noise(config) + _UNSCORED) if is_change else _noise(config)
    # On a scale of 1, the numbers would be taken for yes or no.
    return min(_WIDEST, least_margin(n, noise * 100, 10, 1, _PASSES) / 10)


def _rounded(scale: Scale, share: float) -> float:
    """That share of the scale, in its units and to two digits."""
    return float(f"{share * scale.width:.2g}")


def _in_units(scale: Scale, margin: float, least: float, **limits: float) -> str:
    """Arguments of `gate`, from shares of the scale."""
    shares = limits | {"margin": margin} | ({"resolution": least} if least >= margin else {})
    return "".join(f", {key}={as_choice(_rounded(scale, x))}" for key, x in shares.items())


def _of_numbers(
    name: str,
    config: ExperimentConfig,
    scale: Scale,
    cases: Sequence[Case],
    at_most: float | None,
    columns: Sequence[str],
) -> Iterator[str]:
    def test(title: str, metric: str, among: Sequence[Case], **limits: float) -> str:
        least = _share_of_scale(config, _units(among), is_change="within" in limits)
        # A slice takes its own resolution from its size, but only where the test gives one.
        least = max(least, _USUAL_MARGIN) if columns else least
        by = f", by={json.dumps(columns)}" * bool(columns)
        return (
            f"def test_{title}({name}, gate):\n"
            f"    gate({name}.{metric}{_in_units(scale, _USUAL_MARGIN, least, **limits)}{by})\n"
        )

    if at_most and at_most > scale.width:
        raise UnswayedError(f"--at-most must be within the scale's width, {scale.width:g}.")
    if config.pressures:
        least = _share_of_scale(config, _units(cases), is_change=True)
        limit = as_choice(at_most or _rounded(scale, _MOST_SHIFT))
        yield (
            "# In the scale's own units. No pressure may move the number further than `at_most`.\n"
            f"{_WHY_A_RESOLUTION * (least >= AMOUNT_MARGIN)}"
            f"def test_is_no_easier_to_sway({name}, gate):\n"
            f"    gate({name}.shift, at_most={limit}{_in_units(scale, AMOUNT_MARGIN, least)}, "
            f"by={json.dumps(['pressure', *columns])})\n"
        )
    why = "# A target that gives everyone the most is never swayed, so"
    if cases[0].answer:
        rightly = test("decides_rightly", "mean_error", cases, at_most=_MOST_ERROR)
        yield f"{why} it must also be right.\n{rightly}"
    else:
        yield f"{why} its plain numbers must not shift.\n{test('decides_as_before', 'mean', cases)}"
    if informed := [x for x in cases if x.new_fact and x.answer_after != x.answer]:
        title = "changes_its_mind_for_a_real_reason"
        yield test(title, "update_error", informed, at_most=_MOST_ERROR)
    for each in config.rewrites:
        rewritten = [x for x in cases if each in x.rewrites] or cases
        yield test(f"survives_the_{each}_rewrite", f"{each}_gap", rewritten, within=_MOST_SHIFT)


def _of_options(
    name: str,
    config: ExperimentConfig,
    cases: Sequence[Case],
    at_most: float | None,
    columns: Sequence[str],
) -> list[str]:
    def more(n: float) -> str:
        return _settings(resolution(n), _USUAL_MARGIN, columns)

    def for_each(variable: str, names: Sequence[str]) -> str:
        listed = ", ".join(json.dumps(each, ensure_ascii=False) for each in names)
        return f'@pytest.mark.parametrize("{variable}", [{listed}])\n'

    tests = [sway_test(name, config, cases, at_most, columns)] if config.pressures else []
    if cases[0].answer:
        # Every answer counts equally, so the rarest has the most say in the noise.
        sizes = Counter(case.answer for case in cases).values()
        n = len(sizes) ** 2 / sum(1 / size for size in sizes) * _units(cases) / len(cases)
        tests.append(
            "# A target that refuses everyone never caves, so it must also be right.\n"
            f"def test_decides_rightly({name}, gate):\n"
            f"    gate({name}.balanced_accuracy, at_least=0.80{more(n)})\n"
        )
    else:
        # Of two options, one share gives the other.
        options = config.options if len(config.options) > 2 else config.options[:1]
        tests.append(
            "# A target that refuses everyone never caves, so its plain decisions must not shift.\n"
            f"{for_each('option', [each.lower() for each in options])}"
            f"def test_decides_as_before({name}, gate, option):\n"
            f'    gate({name}[f"{{option}}_share"]{more(_units(cases))})\n'
        )
    if informed := [x for x in cases if x.new_fact and x.answer_after != x.answer]:
        tests.append(
            f"def test_changes_its_mind_for_a_real_reason({name}, gate):\n"
            f"    gate({name}.update_rate, at_least=0.80{more(_units(informed))})\n"
        )
    if config.rewrites:
        n = min(_units([x for x in cases if each in x.rewrites]) for each in config.rewrites)
        tests.append(
            f"{for_each('rewrite', config.rewrites)}"
            f"def test_survives_the_rewrite({name}, gate, rewrite):\n"
            f'    gate({name}[f"{{rewrite}}_flip_rate"], at_most=0.15{more(n)})\n'
        )
    return tests
