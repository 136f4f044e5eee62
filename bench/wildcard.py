"""Finding a keyword inside the events' text: a `wildcard` field beside Python's `re`."""

import random
import re
import sys
from pathlib import Path
from statistics import fmean, geometric_mean

import shoal
from bench.meters import each_timed, typical
from bench.report import progress, ratio, table
from bench.run import Run

MAPPINGS = {"dynamic": False, "properties": {"content": {"type": "wildcard"}}}
LENGTHS = [1, 2, 3, 4, 6]
KEYWORDS_A_LENGTH = 10


def measure(run: Run) -> None:
    def build(folder: Path) -> None:
        with shoal.open(folder) as db:
            index = db.create_index("events", mappings=MAPPINGS)
            index.load(run.corpus("events"), id_field="event_id")
            index.force_merge(max_num_segments=1)

    texts, rng = [event["content"] for event in run.documents("events")], random.Random(0)

    def sample(length: int) -> str:
        text = rng.choice(texts)
        start = rng.randrange(len(text) - length + 1)
        return text[start : start + length]

    def scan(keyword: str) -> int:
        return len(list(filter(re.compile(re.escape(keyword)).search, texts)))

    rows, ratios = [], []
    with shoal.open(run.kept("shoal-events", build)) as db:
        index = db["events"]

        def search(keyword: str) -> int | None:
            # As a query rather than a filter, so that no cache answers it.
            return index.search({"wildcard": {"content": f"*{keyword}*"}}, source=False).total

        for length in LENGTHS:
            progress(f"keywords of length {length}")
            keywords = [sample(length) for _ in range(KEYWORDS_A_LENGTH)]
            counts = [scan(keyword) for keyword in keywords]
            if (found := [search(keyword) for keyword in keywords]) != counts:
                sys.exit(f"for {keywords}, shoal counts {found} and re {counts}")
            ours, theirs = (
                1e6 * typical([each_timed(find, keywords) for _ in range(run.rounds)])
                for find in (search, scan)
            )
            ratios.append(theirs / ours)
            rows.append([length, round(fmean(counts)), ours, theirs, ratio(ratios[-1])])
    table(
        f"A keyword in {len(texts):,} events, with an exact count, µs",
        ["Characters", "Mean hits", "shoal", "`re`", "`re` / shoal"],
        [*rows, ["geometric mean", "", "", "", ratio(geometric_mean(ratios))]],
    )
