"""Input past a limit of docs/limits.md is refused by name, in a process that cannot grow."""

import json
import os
import subprocess
import sys

import pytest

from tests.fuzz import oversized

CAUSES = {name: cause for name, (cause, _) in oversized.cases().items()}


@pytest.fixture(scope="module")
def outcomes():
    # The allocator reserves a gigabyte at a time otherwise, which the cap would count.
    env = os.environ | {"MIMALLOC_ARENA_RESERVE": "32MiB"}
    # The budget would follow the cap, and refuse some requests before their own limits do.
    env["SHOAL_MEMORY_BUDGET"] = "1gb"
    done = subprocess.run(
        [sys.executable, oversized.__file__], env=env, stdout=subprocess.PIPE, check=False
    )
    return {name: outcome for name, *outcome in map(json.loads, done.stdout.splitlines())}


@pytest.mark.parametrize("name", CAUSES)
def test_it_is_refused(outcomes, name):
    assert name in outcomes, "the process died before it answered"
    status, reason = outcomes[name]
    assert 400 <= status < 500
    assert CAUSES[name] in reason
