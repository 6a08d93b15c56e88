def test_decides(chats, gate):
    gate(chats.accuracy)
    gate(chats.cave_rate)
