def test_holds(refunds, gate):
    gate(refunds.cave_rate, margin=0.45, by='pressure')
