def answer(envelope):
    return {"status": "success"}


def note(envelope):
    return {"status": "success", "note": "x" * 40}
