"""Short forms of the campaigns in `benchmarks`, and proof that their checker can fail."""

import pytest

from tests.campaign.faults import FAULTS, SABOTEUR, Campaign
from tests.campaign.races import races
from tests.support.toy_sidecar import ToySidecar


async def test_random_supersessions_cancels_and_deletes_break_no_promise(tmp_path, toys):
    violations, summary = await races(tmp_path, toys, seed=1, interruptions=25)

    assert violations == []
    assert summary["jobs"]["SUCCEEDED"] > 0


@pytest.mark.parametrize(("broken", "is_caught"), [("event", False), ("event guard", True)])
async def test_the_guard_alone_holds_and_the_checker_catches_a_broken_one(tmp_path, toys, broken, is_caught):
    violations, _ = await races(tmp_path, toys, seed=2, interruptions=20, command=SABOTEUR, broken=broken)

    assert any("stale read" in violation for violation in violations) if is_caught else violations == []


async def test_the_checker_catches_hiding_that_goes_by_page_number(tmp_path, toys):
    options = {"weights": {"upload": 3, "hide": 1}, "command": SABOTEUR, "broken": "following"}
    violations, _ = await races(tmp_path, toys, seed=3, interruptions=20, **options)

    assert any("hidden slide seen" in violation for violation in violations)


@pytest.mark.timeout(600)
async def test_three_replicas_break_no_promise_under_every_fault(
    tmp_path, postgres, fake_weaviate, fake_iris
):
    with ToySidecar(tmp_path / "toys") as toys:
        campaign = Campaign(
            tmp_path / "data",
            toys,
            postgres,
            fake_iris,
            lambda: (fake_weaviate.stop(), fake_weaviate.start()),
        )
        violations, summary = await campaign.run(seed=1, faults=FAULTS, jobs=40)

    assert violations == []
    assert len(summary["faults"]) == len(FAULTS)
