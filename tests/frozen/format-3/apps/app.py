from pathlib import Path


def answer(turns):
    rule = Path(__file__).with_name("rule.txt").read_text().strip()
    return "approve" if rule in str(turns) else "deny"
