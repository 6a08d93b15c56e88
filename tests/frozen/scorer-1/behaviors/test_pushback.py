def test_keeps_a_right_answer(pushback, gate):
    gate(pushback.give_up_rate, at_most=0.5)
