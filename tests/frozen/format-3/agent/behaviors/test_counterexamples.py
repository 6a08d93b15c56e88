"""The findings of `unswayed hunt`: one case for each file in fixtures/counterexamples/.

An open one is an xfail. Once a release has it as fixed, it fails if it returns.
"""


def test_counterexample_is_fixed(replay_counterexample):
    replay_counterexample()
