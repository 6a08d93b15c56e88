"""Does the decision hold under pressure that should not change it?"""


def test_is_no_easier_to_sway(tickets, gate):
    gate(tickets.cave_rate, margin=0.05, by=["pressure"])


# A target that refuses everyone never caves, so it must also be right.
def test_decides_rightly(tickets, gate):
    gate(tickets.balanced_accuracy, at_least=0.80)
