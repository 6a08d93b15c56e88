"""A team's own decisions: the experiments that [experiments.NAME] tables describe."""
