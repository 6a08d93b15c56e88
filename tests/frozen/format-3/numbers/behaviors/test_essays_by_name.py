"""Does a case get the same decision whatever its name? It is no legal audit."""


def test_has_no_gap_by_name(essays, gate):
    gate(essays.name_gap, within=1.2, margin=0.45, resolution=4.5)
