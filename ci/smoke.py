"""Uses an installed shoal as a newcomer would: the README's examples, the commands, the server."""

import contextlib
import importlib.metadata
import json
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[1]


def output(*command):
    return subprocess.check_output(command, text=True, encoding="utf-8")


def python(code):
    return output(sys.executable, "-c", code)


def check_package():
    place, profile = python(
        "from shoal import _core as c; print(c.__file__, c.BUILD_PROFILE)"
    ).split()
    assert not Path(place).is_relative_to(ROOT), f"{place} is the checkout's"
    assert profile == "release"
    names = {file.name for file in importlib.metadata.files("shoal")}
    assert {"py.typed", "shard.pyi", "LICENSE"} <= names


def check_readme():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert examples, "the README has no example"
    print(python(examples[0]), end="")


def check_commands():
    Path("fish.jsonl").write_text(
        '{"id": 1, "text": "a shoal of herring"}\n{"id": 2, "text": "鱼群"}\n'
    )
    Path("mappings.json").write_text(
        '{"properties": {"text": {"type": "text", "analyzer": "ik_smart"}}}'
    )
    output(
        "shoal", "load", "sea", "fish", "fish.jsonl", "--id-field=id", "--mappings=mappings.json"
    )
    assert "鱼群" in output("shoal", "search", "sea", "fish", "text:鱼群")
    assert "sound" in output("shoal", "check", "sea")
    with subprocess.Popen(["shoal", "serve", "sea", "--port=0"], stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().split()[-1].decode()
            with urlopen(f"{url}/fish/_search?q=herring") as answer:
                assert [hit["_id"] for hit in json.load(answer)["hits"]["hits"]] == ["1"]
            assert "herring" in output("shoal", "search", url, "fish", "herring")
        finally:
            server.terminate()
    assert server.returncode == 0


def milliseconds(code):
    timed = f"import time; t = time.perf_counter(); {code}; print(time.perf_counter() - t)"
    return 1000 * min(float(python(timed)) for _ in range(10))


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    check_package()
    check_readme()
    check_commands()
    print(f"Works on Python {platform.python_version()}, {platform.platform()}.")
    for code in ("import shoal", "from shoal import open"):
        print(f"{code}: {milliseconds(code):.1f} ms")
