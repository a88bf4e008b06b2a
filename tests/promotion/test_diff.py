import shutil
from dataclasses import replace


def test_by_default_the_newest_promotion_is_compared_with_the_one_before(chelate, stored):
    found = chelate.json("diff")
    assert found["inputs"] == [
        {"path": "material/paper.md", "how": "changed"},
        {"path": "waivers.toml", "how": "added"},
    ]
    assert [(v["skill"], v["new_findings"]) for v in found["verdicts"]] == [
        ("quantitative-validator", 1)
    ]
    assert found["outputs"] == found["printed"] == []


def test_numbers_come_from_outputs_and_from_gates(chelate, bundles, tmp_path):
    copies = [shutil.copytree(bundle, tmp_path / bundle.name) for bundle in bundles[:2]]
    found = replace(chelate, cwd=tmp_path).json("diff", *copies)
    numbers = {(n["source"], n["key"]): (n["before"], n["after"]) for n in found["numbers"]}
    assert numbers["mean.json", "mean"] == (2.5, 3.0)
    assert numbers["data-profiler", "material/data.csv.columns.x.max"] == (3.5, 4.5)
    assert found["printed"] == ["step:mean"]
    assert "2.5 -> 3.0" in chelate("diff", bundles[0].name[-9:]).stdout


def test_a_vague_name_and_a_damaged_bundle_are_refused(chelate, bundles):
    assert "names 3 promotions" in chelate("diff", "promoted").stderr
    (bundles[0] / "mean/mean.json").write_text('{"mean": 3.0}')
    assert "mean.json is not as it was sealed" in chelate("diff", bundles[0].name).stderr
