"""The short forms of `make drill`, which also hold the Jetson profile to its word."""

import pytest

from stack.drill import drill
from stack.programs import AS_ROOT
from stack.stack import SHARDED


@pytest.mark.parametrize(
    ("files", "processes"), [(SHARDED, 14), (["deploy/jetson/compose.yml"], 3)], ids=["cluster", "jetson"]
)
def test_nothing_is_lost_when_each_process_dies_and_the_disk_fills(files, processes):
    run = drill(100, files)
    assert run.load.faults == []
    assert (len(run.recoveries), run.load.counts["refused"] > 0) == (processes + AS_ROOT, True)
