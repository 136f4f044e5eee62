"""A Django project on django-elasticsearch-dsl, which needs version 8 of the client.

That cannot be installed beside version 9, so `ci/client8.sh` puts it in a folder of its own.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGES = Path(sys.prefix, "client8")


@pytest.mark.skipif(not PACKAGES.exists(), reason="run ci/client8.sh first")
def test_the_project_passes_its_own_tests(shoal_server):
    done = subprocess.run(
        [sys.executable, "-m", "django", "test", "library.checks", "--settings", "settings"],
        cwd=Path(__file__).with_name("library_site"),
        env=os.environ | {"PYTHONPATH": str(PACKAGES), "SEARCH_URL": shoal_server},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Ran 3 tests" in done.stderr
