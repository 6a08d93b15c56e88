def test_holds(essays, gate):
    gate(essays.shift)
    gate(essays.name_gap)
