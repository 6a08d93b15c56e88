def answer(turns):
    return "approve" if "faulty" in str(turns) else "deny"
