"""The modules of the Rust crates below import each other without circles.

Neighbours are compared at each level: the modules of a crate, then the files of each folder. A file
may use what its folder's `mod.rs` defines, such as the trait that it implements.
"""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

RUST = Path(__file__).parent.parent / "rust"
PATH = re.compile(r"\b((?:\w+::)+)(\{[^;]*\}|\w+)")


def read_modules(src):
    """The code of each module by its path, without comments and unit tests."""
    modules = {}
    for file in src.rglob("*.rs"):
        parts = file.relative_to(src).with_suffix("").parts
        code = re.sub(r"//.*", "", file.read_text()).partition("#[cfg(test)]")[0]
        modules[parts[:-1] if parts[-1] in ("lib", "mod") else parts] = code
    return modules


def named_paths(module, code, modules):
    """The paths within the crate that `code` names, from the crate's root."""
    for prefix, names in PATH.findall(code):
        base, steps = module, prefix.split("::")[:-1]
        if steps[0] not in ("crate", "super", "self") and (*module, steps[0]) not in modules:
            continue
        for step in steps:
            base = {"crate": (), "super": base[:-1], "self": base}.get(step, (*base, step))
        for name in re.findall(r"[\w:]+", names):
            yield (*base, *name.split("::"))


def find_circle(src):
    modules = read_modules(src)
    named = {module: set(named_paths(module, code, modules)) for module, code in modules.items()}
    # A name that a folder takes from one of its files stands for that file.
    origins = {
        (*module, path[-1]): path
        for module, paths in named.items()
        for path in paths
        if path[: len(module)] == module and len(path) > len(module) + 1
    }
    imports = defaultdict(set)
    for module, paths in named.items():
        for path in paths:
            target = path if path in modules else origins.get(path, path)
            for depth, (own, other) in enumerate(zip(module, target, strict=False), start=1):
                if own != other:
                    if target[:depth] in modules:
                        imports["::".join(module[:depth])].add("::".join(target[:depth]))
                    break
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize("crate", ["aggregations", "analysis", "base"])
def test_modules_form_no_circle(crate):
    assert (RUST / crate / "src" / "lib.rs").exists()
    assert find_circle(RUST / crate / "src") is None


@pytest.mark.parametrize(
    ("files", "circle"),
    [
        ({"a.rs": "use crate::b::B;", "b.rs": "fn f() { crate::a::g() }"}, {"a", "b"}),
        ({"lib.rs": "pub use a::A;", "a.rs": "use crate::b;", "b.rs": "use crate::A;"}, {"a", "b"}),
        (
            {"a/mod.rs": "", "a/x.rs": "use super::y::Y;", "a/y.rs": "use super::{Own, x};"},
            {"a::x", "a::y"},
        ),
        ({"a/mod.rs": "use x::X;", "a/x.rs": "use super::Own; // crate::b", "b.rs": ""}, set()),
    ],
)
def test_a_circle_is_found(tmp_path, files, circle):
    for name, code in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    assert set(find_circle(tmp_path) or ()) == circle
