import hashlib
import json
import os
import random
import shutil
from dataclasses import replace

import pytest

from chelate.promotion.audit import audit_bundle, audit_workspace
from chelate.promotion.bundle import checksum_of

PAPER = "_inputs/material/paper.md"


def problems(audit):
    return [(problem.path, problem.kind) for problem in audit.problems]


def keep_lines(workspace, *numbers):
    log = workspace.results / "log.jsonl"
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(lines[number] for number in numbers))


def point_latest(workspace, bundle):
    (workspace.results / "latest").unlink()
    (workspace.results / "latest").symlink_to(bundle.name)


def forge(bundle, *records):
    """Change the paper, and make these records of its hash fit."""
    for name in (PAPER, *records):
        file = bundle / name
        if name == PAPER:
            swaps, content = {}, b"forged"
        else:
            content = file.read_bytes()
            for old, new in swaps.items():
                content = content.replace(old, new)
        old, new = (hashlib.sha256(c).hexdigest().encode() for c in (file.read_bytes(), content))
        swaps[old] = new
        file.write_bytes(content)
    (bundle / "bundle.json.sha256").write_text(checksum_of(new.decode()))


def test_the_command_needs_no_service_and_names_each_file(chelate, stored, bundles, tmp_path):
    chelate = replace(chelate, home=tmp_path / "unused")
    for place in ((), ("results",), ("results/latest",)):
        assert chelate.json("audit", *place)["intact"]
    copy = shutil.copytree(bundles[0], tmp_path / "sent")
    (copy / PAPER).write_text("other")
    (copy / "mean/mean.json").unlink()
    (copy / "gates/.extra").touch()
    done = chelate("audit", copy)
    assert done.returncode == 1 and done.stdout.splitlines()[:3] == [
        f"{PAPER}: error: it was changed",
        "gates/.extra: error: it was slipped in",
        "mean/mean.json: error: it was removed",
    ]
    assert replace(chelate, cwd=copy / "gates")("audit").returncode == 1
    assert chelate("audit", tmp_path).returncode == 2
    assert not chelate.home.exists() and not stored.state.exists()


def test_one_flipped_bit_or_a_removal_is_found_in_any_file(stored, bundles):
    choose = random.Random(1)
    for file in sorted(f for f in bundles[1].rglob("*") if f.is_file()):
        content, stat = file.read_bytes(), file.stat()
        flipped = bytearray(content)
        flipped[choose.randrange(len(content))] ^= 1
        file.write_bytes(flipped)
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        name = str(file.relative_to(stored.root))
        assert (name, "changed") in problems(audit_workspace(stored))
        assert not audit_bundle(bundles[1]).intact
        file.unlink()
        assert problems(audit_workspace(stored)) == [(name, "removed")]
        file.write_bytes(content)


@pytest.mark.parametrize("name", [PAPER, "bundle.json", "ro-crate-metadata.json"])
def test_a_pipe_in_a_files_place_is_no_hang(bundles, name):
    (bundles[0] / name).unlink()
    os.mkfifo(bundles[0] / name)
    assert [path for path, _ in problems(audit_bundle(bundles[0]))] == [name]


def test_a_link_to_equal_content_is_a_change(bundles):
    (bundles[0] / PAPER).unlink()
    (bundles[0] / PAPER).symlink_to(bundles[1] / PAPER)
    assert problems(audit_bundle(bundles[0])) == [(PAPER, "changed")]


def test_a_manifest_made_to_fit_is_betrayed_by_the_crate(bundles):
    forge(bundles[0], "bundle.json")
    assert problems(audit_bundle(bundles[0])) == [(PAPER, "changed")]


def test_a_bundle_made_to_fit_is_betrayed_by_the_log_and_by_its_hash(stored, bundles):
    before = audit_bundle(bundles[0]).sha256
    forge(bundles[0], "ro-crate-metadata.json", "bundle.json")
    assert audit_bundle(bundles[0]).sha256 != before
    manifest = f"results/{bundles[0].name}/bundle.json"
    assert (manifest, "changed") in problems(audit_workspace(stored))


@pytest.mark.parametrize("kept", [(1, 2), (0, 2), (1, 0, 2), (0, 1, 2, 2)])
def test_a_line_that_was_removed_moved_or_repeated_breaks_the_chain(stored, kept):
    keep_lines(stored, *kept)
    assert ("results/log.jsonl", "log") in problems(audit_workspace(stored))


@pytest.mark.parametrize(("old", "new"), [('"identity":"', '"identity":"0'), ("{", "")])
def test_the_last_line_cannot_be_edited(stored, old, new):
    log = stored.results / "log.jsonl"
    log.write_text(new.join(log.read_text().rsplit(old, 1)))
    assert ("results/log.jsonl", "log") in problems(audit_workspace(stored))


def test_a_shortened_log_is_found_even_if_its_promotion_went_too(stored, bundles):
    keep_lines(stored, 0, 1)
    point_latest(stored, bundles[1])
    name = f"results/{bundles[2].name}"
    assert problems(audit_workspace(stored)) == [(name, "foreign")]
    shutil.rmtree(bundles[2])
    assert problems(audit_workspace(stored)) == [(name, "removed")]


def test_a_removed_promotion_a_foreign_one_and_a_wrong_link_are_named(stored, bundles):
    bundles[0].rename(stored.results / "promoted_20990101T000000_000000Z")
    point_latest(stored, bundles[1])
    assert problems(audit_workspace(stored)) == [
        (f"results/{bundles[0].name}", "removed"),
        ("results/promoted_20990101T000000_000000Z", "foreign"),
        ("results/latest", "latest"),
    ]


@pytest.mark.parametrize("logged", [(0, 1), (0, 1, 2)])
def test_a_promotion_that_a_crash_left_unrecorded_is_sound(stored, bundles, logged):
    keep_lines(stored, *logged)
    point_latest(stored, bundles[1])
    assert not audit_workspace(stored).intact
    stored.make_state()
    shutil.copy(bundles[2] / "report.json", stored.journal)
    assert audit_workspace(stored).intact
    (bundles[2] / PAPER).write_text("other")
    assert not audit_workspace(stored).intact


def test_the_users_own_files_and_a_copy_that_followed_the_link_are_sound(stored, bundles):
    (stored.results / "promoted_genes.csv").write_text("a,b\n")
    (stored.results / "figures").mkdir()
    (stored.results / "latest").unlink()
    shutil.copytree(bundles[2], stored.results / "latest")
    assert audit_workspace(stored).intact
    (stored.results / "latest" / PAPER).write_text("other")
    assert problems(audit_workspace(stored)) == [(f"results/latest/{PAPER}", "changed")]


def test_a_bundle_of_a_newer_format_is_not_called_intact(bundles):
    manifest = bundles[0] / "bundle.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    sha256 = hashlib.sha256(manifest.read_bytes()).hexdigest()
    (bundles[0] / "bundle.json.sha256").write_text(checksum_of(sha256))
    assert problems(audit_bundle(bundles[0])) == [("bundle.json", "unreadable")]
