"""What a release stored, every later one opens. Never edit tests/fixtures/: add a folder."""

import json
import tomllib
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import requests
from projects import SOUND, TABLE, bash, config
from rocrate.rocrate import ROCrate
from rocrate_validator import services
from rocrate_validator.utils.http import HttpRequester

from chelate.promotion.audit import audit_workspace
from chelate.promotion.schemas import schemas

SCHEMAS = Path(__file__).parents[2] / "docs/schemas"


@pytest.fixture
def crate_issues(monkeypatch, tmp_path):
    """roc-validator's complaints. Its one download, the context, is the copy that rocrate ships."""
    context = requests.Response()
    context._content = files("rocrate").joinpath("data/ro-crate.jsonld").read_bytes()
    context.status_code, context.headers["Content-Type"] = 200, "application/ld+json"
    answers = {context.json()["@id"]: context}
    monkeypatch.setattr(HttpRequester, "get", lambda _, url, **__: answers[url], raising=False)

    def issues(folder):
        settings = {"rocrate_uri": str(folder), "profile_identifier": "ro-crate-1.3"}
        result = services.validate(settings | {"offline": True, "cache_path": tmp_path / "http"})
        return [issue.message for issue in result.get_issues()]

    return issues


def test_the_published_schemas_are_the_models():
    published = {file.name: file.read_text(encoding="utf-8") for file in SCHEMAS.iterdir()}
    assert published == schemas(), "Run `python -m chelate.promotion.schemas docs/schemas`."


def test_the_stored_workspace_fits_the_schemas(stored):
    def each(*patterns):
        return [json.loads(f.read_bytes()) for p in patterns for f in stored.results.glob(p)]

    documents = {
        "report": each("pipeline_report_*", "promoted_*/report.json"),
        "gate": each("promoted_*/gates/*"),
        "bundle": each("promoted_*/bundle.json"),
        "log": list(map(json.loads, (stored.results / "log.jsonl").read_text().splitlines())),
        "config": [tomllib.loads(stored.config.read_text())],
        "waivers": [tomllib.loads(stored.waivers.read_text())],
    }
    for name, schema in schemas().items():
        validator = jsonschema.Draft202012Validator(json.loads(schema))
        found = documents[name.partition(".")[0]]
        assert found and all(map(validator.is_valid, found)), name
        assert not validator.is_valid(found[0] | {"format": 0})


def test_the_stored_workspace_opens_and_goes_on(chelate, stored, write):
    audit = audit_workspace(stored)
    assert audit.intact and len(audit.promotions) == 3
    assert chelate.json("status")["changed"] == {}
    assert chelate.json("diff")["verdicts"][0]["skill"] == "quantitative-validator"
    assert chelate.json("checkout")["created"] == ["mean.json"]
    write("material/data.csv", TABLE)
    report = chelate.json("pipeline")  # Its waiver still applies.
    assert report["promoted"] and report["weaker"] == []
    assert len(chelate.json("audit")["promotions"]) == 4


def test_a_promotion_is_a_valid_crate_whatever_its_files_are_named(chelate, write, crate_issues):
    write("material/实验 #1 (50%).csv", TABLE)
    write("material/paper?.md", SOUND)
    write("chelate.toml", config(bash("count", "echo 3 > 'a:b.txt'")))
    bundle = Path(chelate.json("pipeline")["promoted_to"])
    assert crate_issues(bundle) == []
    assert "_inputs/material/实验 #1 (50%).csv" in {
        e["name"] for e in ROCrate(bundle).data_entities
    }


def test_the_validator_can_fail(bundles, crate_issues):
    (bundles[0] / "mean/mean.json").unlink()
    assert "mean/mean.json" in " ".join(crate_issues(bundles[0]))
