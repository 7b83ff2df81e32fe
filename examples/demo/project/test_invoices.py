import unittest
from datetime import UTC, datetime, timedelta

from invoices import is_overdue


class Overdue(unittest.TestCase):
    def test_yesterday(self):
        self.assertTrue(is_overdue(datetime.now(UTC) - timedelta(days=1)))

    def test_tomorrow(self):
        self.assertFalse(is_overdue(datetime.now(UTC) + timedelta(days=1)))
