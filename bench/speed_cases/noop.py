def answer(envelope):
    return {"status": "success"}
