"""conda-forge's OpenSearch, which also brings Lucene and a JDK."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from bench.report import progress
from bench.run import ROOT

PACKAGE = "opensearch=3.5.0"


@cache
def _prefix() -> Path:
    prefix = Path(os.environ.get("SHOAL_OPENSEARCH", ROOT / ".tools" / "opensearch-3.5.0"))
    if not (prefix / "libexec" / "opensearch").exists():
        if prefix.exists() and any(prefix.iterdir()):
            sys.exit(f"{prefix} is not a conda environment with {PACKAGE}")
        installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if installer is None:
            sys.exit(
                f"install micromamba, or set SHOAL_OPENSEARCH to an environment with {PACKAGE}"
            )
        progress(f"installing {PACKAGE} in {prefix}")
        options = ["-q", "-y", "-p", prefix.resolve(), "--override-channels", "-c", "conda-forge"]
        subprocess.run([installer, "create", *options, PACKAGE], check=True, stdout=sys.stderr)
    return prefix.resolve()


def opensearch_home() -> Path:
    return _prefix() / "libexec" / "opensearch"


def java_home() -> Path:
    return _prefix() / "lib" / "jvm"
