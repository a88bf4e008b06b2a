from pathlib import Path


def test_what_is_replaced_is_kept(chelate, stored, bundles, write):
    output = write("mean.json", "by hand")
    done = chelate.json("checkout")
    assert done["replaced"] == ["mean.json"] and output.read_text() == '{"mean": 3.0}'
    assert Path(done["kept_in"], "mean.json").read_text() == "by hand"
    assert output.stat().st_nlink == 1 and output.stat().st_mode & 0o200
    assert chelate.json("checkout")["unchanged"] == ["mean.json"]
    chelate.json("checkout", bundles[0].name)
    assert output.read_text() == '{"mean": 2.5}'


def test_a_link_is_replaced_and_not_written_through(chelate, stored, write):
    elsewhere = write("elsewhere.json", "mine")
    (stored.root / "mean.json").symlink_to(elsewhere)
    kept = Path(chelate.json("checkout")["kept_in"], "mean.json")
    assert elsewhere.read_text() == "mine" and kept.readlink() == elsewhere


def test_nothing_is_written_from_a_damaged_bundle_or_over_a_folder(chelate, stored, bundles, write):
    output = write("mean.json", "by hand")
    (bundles[2] / "mean/mean.json").write_text("other")
    assert chelate("checkout").returncode == 3 and output.read_text() == "by hand"
    output.unlink()
    inside = write("mean.json/inside", "mine")
    assert chelate("checkout", bundles[0].name).returncode == 2 and inside.exists()
