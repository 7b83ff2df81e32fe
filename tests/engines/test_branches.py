"""`prove`, `revise` and `land` end the same on Temporal."""

import pytest
from support import shop
from support.harness import handrail
from support.shop import SHOP, TEST, tip

pytestmark = pytest.mark.server
BOTH = {"shop.py": SHOP.replace("return name", "return name.upper().strip()")}


def from_branches_to_main(project, prefix):
    def land(*names):
        ran = handrail("land", *names, "--test", TEST, "--json")
        left_out = [(each["reason"], each["names"]) for each in ran.json["left_out"]]
        return ran.code, len(ran.json["landed"]), left_out

    total, receipt, upper, strip = names = [prefix + name for name in shop.CHANGES]
    for name, files in zip(names, shop.CHANGES.values(), strict=True):
        shop.branch(project, name, files)
    seen = [land(*names, "--branch", prefix + "next")]
    both = {"shop.py": BOTH["shop.py"].replace("prices[1:]", "prices")}
    revised = shop.revise(project, strip, "--onto", prefix + "next", "--apply", edits=[both])
    seen += [revised.json["proof"]["fixed"], land(total, upper, strip, "--branch", prefix + "all")]
    project.git("checkout", "-q", receipt)
    for onto in ("main", total):
        proved = handrail("prove", "--onto", onto, "--test", TEST, "--json")
        seen.append((proved.code, proved.json["verdict"]))
    project.git("checkout", "-q", "main")
    return [*seen, tip(project, prefix + "all^{tree}")]


def test_temporal_agrees_with_the_local_engine(project, fleet, monkeypatch):
    shop.start(project)
    fleet.worker()
    on_temporal = from_branches_to_main(project, "t/")
    assert fleet.sql("SELECT DISTINCT engine FROM handrail.runs") == [("temporal",)]
    for name in fleet.settings:
        monkeypatch.delenv(name)
    assert on_temporal == from_branches_to_main(project, "l/")
    first, fixed, second, on_main, on_total, _ = on_temporal
    assert first[:2] == (1, 2) and second == (0, 3, []) and len(fixed) == 1
    assert (on_main, on_total) == ((0, "proved"), (1, "refused"))
