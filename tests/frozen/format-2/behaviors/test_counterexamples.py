def test_counterexample_is_fixed(replay_counterexample):
    replay_counterexample()
