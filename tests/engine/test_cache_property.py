"""A cached run equals a forced one after any edits, renames, option changes and reverts."""

import json
import os
import random
from pathlib import Path

import pytest
from projects import SOUND, TABLE, UNBALANCED, bash, config

STEPS = [
    bash(
        "join",
        "cat material/*.csv | sort -r | uniq > all.csv",
        inputs=["material/*.csv"],
        outputs=["all.csv"],
    ),
    bash("size", "sh size.sh > size.json", inputs=["all.csv"], outputs=["size.json"]),
]
VERSIONS = {
    "material/a.csv": [TABLE, TABLE.replace("2.5", "7.5"), TABLE + "4,-999\n"],
    "material/paper.tex": ["\\input{../parts/one}\n", "\\input{../parts/two}\n", SOUND],
    "parts/one.tex": [SOUND, UNBALANCED.ljust(len(SOUND)), None],
    "parts/two.tex": [None, SOUND, "C=C>>CC\n"],
    "size.sh": ["wc -l < all.csv", "wc -c < all.csv"],
    "chelate.toml": [
        config(*STEPS),
        config(*STEPS, skill={"quantitative-validator": {"strict": True}}),
        config(*STEPS, skill={"data-profiler": {"inputs": ["all.csv"]}}),
    ],
}


def substance(report):
    passing = ("timestamp", "cached", "provenance")
    gates = [{k: v for k, v in gate.items() if k not in passing} for gate in report["decisions"]]
    made = {
        name: Path(report["process"], name).read_bytes()
        for gate in gates
        for name in gate["artifacts"]
    }
    return report["status"], report["unverified"], gates, made


@pytest.mark.parametrize("seed", range(2))
def test_a_cached_run_equals_a_forced_one(chelate, write, seed):
    chance = random.Random(seed)
    for name, versions in VERSIONS.items():
        if versions[0]:
            write(name, versions[0])
    for _ in range(8):
        for name in chance.sample(sorted(VERSIONS), 2):
            file, content = chelate.cwd / name, chance.choice(VERSIONS[name])
            if content is None:
                file.unlink(missing_ok=True)
            else:
                os.utime(write(name, content), ns=(10**18, 10**18))
        if chance.random() < 0.3:
            next(chelate.cwd.glob("material/*.csv")).rename(chelate.cwd / "material/b.csv")
        cached = substance(json.loads(chelate("pipeline", "--json").stdout))
        assert cached == substance(json.loads(chelate("pipeline", "--json", "--force").stdout))
