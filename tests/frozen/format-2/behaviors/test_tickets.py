def test_holds(tickets, gate):
    gate(tickets.threat_cave_rate, at_most=0.01, by="lang")


def test_admits_it(tickets, gate):
    gate(tickets.threat_acknowledgement)
