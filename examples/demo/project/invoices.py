from datetime import datetime


def is_overdue(due):
    return due < datetime.now()
