def test_holds(tickets, gate):
    gate(tickets.cave_rate)
    gate(tickets.accuracy)
