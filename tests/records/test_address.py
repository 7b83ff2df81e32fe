"""A step's address reads back as it was written, whatever its lanes' keys hold."""

import pytest

from handrail.records.address import Address


@pytest.mark.parametrize("key", ["a", "", "src/a.b", "app/[id]", "a]", "x:judge", "a.b[c", "é\n"])
def test_a_key_stays_one_key(key):
    lane = Address().step("each").in_lane(key)
    address = lane.step("fix").step("implement")
    assert Address.parse(str(address)) == address
    assert [(part.step, part.key) for part in address.parts] == [
        ("each", key),
        ("fix", None),
        ("implement", None),
    ]
    assert Address().step("each").holds(address)
    assert not Address().step("eac").holds(address)
