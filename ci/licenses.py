"""Writes LICENSE-THIRD-PARTY.txt: the licences of all that is linked into the native module.

It is made for each distribution rather than committed, so that it never falls behind Cargo.lock.
"""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
LICENSE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)

# Works under the MIT licence that reach the build without a licence file.
MIT_HOLDERS = {
    "jieba-rs": "2018 messense",
    "mimalloc": "2018-2025 Microsoft Corporation, Daan Leijen",
}
DICTIONARY = "jieba's Chinese dictionary and model, within jieba-rs (MIT)"
DICTIONARY_HOLDER = "2013 Sun Junyi"


def output(command):
    return subprocess.check_output(command.split(), cwd=ROOT, text=True)


def linked_crates():
    tree = output(
        "cargo tree --locked --package shoal-bindings --edges normal,no-proc-macro --prefix none"
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = "cargo metadata --locked --format-version 1 --filter-platform host-tuple"
    for crate in json.loads(output(metadata))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            yield crate


def texts_of(crate):
    files = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
    found = [f.read_text() for f in files if LICENSE_FILE.match(f.name) and f.is_file()]
    if found:
        return found
    if crate["name"] in MIT_HOLDERS:
        return [mit(MIT_HOLDERS[crate["name"]])]
    if "Apache-2.0" in crate["license"].split(" OR "):
        return [(ROOT / "LICENSE").read_text()]
    raise SystemExit(f"{crate['name']} has no licence file: add its notice to {__file__}")


def mit(holder):
    return f"Copyright (c) {holder}\n\n{(ROOT / 'ci/mit.txt').read_text()}"


def main():
    works = defaultdict(set)
    works[mit(DICTIONARY_HOLDER)].add(DICTIONARY)
    works[mit("The Rust Project Contributors")].add("Rust's standard library (MIT OR Apache-2.0)")
    for crate in linked_crates():
        for text in texts_of(crate):
            works[text].add(f"{crate['name']} {crate['version']} ({crate['license']})")
    sections = ["shoal's native module holds the works below. Each is followed by its licence."]
    for text, names in works.items():
        sections += ["\n".join(["=" * 80, *sorted(names), "=" * 80]), text.strip("\n")]
    (ROOT / "LICENSE-THIRD-PARTY.txt").write_text("\n\n".join(sections) + "\n")


if __name__ == "__main__":
    main()
