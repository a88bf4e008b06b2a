"""Patterns, hashes, timestamps and the configuration, without a service."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chelate
from chelate.errors import UsageError
from chelate.workspace import hashes
from chelate.workspace.atomic import remove_tree
from chelate.workspace.config import Config
from chelate.workspace.layout import timestamp
from chelate.workspace.patterns import find
from chelate.workspace.toml_file import TomlFile


@pytest.mark.parametrize(
    ("patterns", "exclude", "found"),
    [
        (["data/**"], ["**/old/**"], ["data/a.csv", "data/run[1].csv", "data/sub/b.csv"]),
        (["data"], ["data/sub", "**/*]*"], ["data/a.csv", "data/old/c.csv"]),
        (["data/*.csv"], [], ["data/a.csv", "data/run[1].csv"]),
        (["data/run[1].csv", "data/.hidden"], [], ["data/.hidden", "data/run[1].csv"]),
        (["**/*.md", "."], ["data"], ["chelate.toml", "paper.md"]),
        (["results/mine.md"], [], ["results/mine.md"]),
        (["dat"], [], []),
        (["data/run[1].*", "data/[ab].csv"], [], ["data/a.csv", "data/run[1].csv"]),
    ],
)
def test_patterns_find_files_and_leave_out_clutter(write, patterns, exclude, found):
    names = "data/a.csv data/run[1].csv data/sub/b.csv data/old/c.csv data/.hidden data/~$a.docx"
    names += " paper.md results/mine.md env/pyvenv.cfg env/lib/x.md data/__pycache__/x.pyc"
    for name in names.split():
        write(name, "")
    root = write("chelate.toml", "").parent
    (root / "data/sub/loop").symlink_to(root / "data")
    assert find(root, patterns, exclude) == found


def test_a_link_to_itself_does_not_stop_the_walk(tmp_path):
    (tmp_path / "self").symlink_to("self")
    assert find(tmp_path, ["."]) == ["self"]


def test_a_large_file_is_hashed_once_even_if_it_is_brand_new(tmp_path, monkeypatch):
    reads = []
    sha256_of = hashes.sha256_of
    monkeypatch.setattr(hashes, "sha256_of", lambda file: reads.append(file) or sha256_of(file))
    file = tmp_path / "large"
    file.write_bytes(bytes(hashes.LARGE))
    first = hashes.Hashes(tmp_path / "index")
    seen = first.see(str(file))
    assert first.still(str(file), seen)
    first.save()
    assert hashes.Hashes(tmp_path / "index").see(str(file)) == seen
    assert len(reads) == 1


@given(st.lists(st.binary(min_size=4, max_size=4), min_size=2, max_size=10))
def test_no_run_of_quick_edits_hides_behind_the_same_size_and_time(tmp_path_factory, contents):
    file, index = tmp_path_factory.mktemp("edits") / "file", hashes.Hashes()
    for content in contents:
        file.write_bytes(content)
        os.utime(file, ns=(0, 0))
        assert index.see(str(file)).sha256 == hashes.sha256_of(file)


def test_removing_a_tree_never_reaches_through_a_link(write):
    kept = write("theirs/inner/file", "")
    root = kept.parents[2]
    (root / "ours").mkdir()
    for link in (root / "link", root / "ours/link"):
        link.symlink_to(root / "theirs")
    modes = [path.stat().st_mode for path in (kept, *kept.parents[:2])]
    for path in (root / "link", root / "ours", kept):
        remove_tree(path)
    assert [path.stat().st_mode for path in (kept, *kept.parents[:2])] == modes
    assert not (root / "ours").exists()


def test_timestamps_sort_and_never_collide_even_when_the_clock_goes_back():
    stamps = [timestamp() for _ in range(1000)]
    assert stamps == sorted(set(stamps))
    assert timestamp("29990101T235959_999999Z") == "29990102T000000_000000Z"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\ninput = []", "chelate.toml:2: unknown key input. Did you mean inputs?"),
        (
            '[[step]]\nname = "a"\nbash = """\nx\n"""\n\n'
            '[[step]]\nname = "b"\nbash = ""\nouputs = [\n"x"]',
            "chelate.toml:10: unknown key ouputs. Did you mean outputs?",
        ),
        ('[schedule]\nchron = "x"', "chelate.toml:2: unknown key chron. Did you mean cron?"),
        ('\n\n[[step]]\nname = "a"', "chelate.toml:3: step: a needs either `notebook` or `bash`"),
        ('[[claim]]\ntext = "a"\nvalue = "b"', "chelate.toml:1: claim.in: Field required"),
        ('inputs = ["/data"]', "chelate.toml:1: inputs: '/data' is not inside the workspace"),
        ("inputs = [", "chelate.toml is not valid TOML"),
        (
            '[[step]]\nname = "a"\nbash = ""\nrequire = []',
            "chelate.toml:4: require belongs at the top",
        ),
        ('[step]\nname = "a"', "chelate.toml:1: write [[step]]"),
        ('[[step]]\nname = "a b"\nbash = ""', "chelate.toml:2: step.name: begin with a letter"),
        (
            "python = “x”",
            "chelate.toml is not valid TOML: Invalid value (at line 1, column 10). Use straight",
        ),
        (
            "python =\xa0'x'",
            "chelate.toml is not valid TOML: Invalid value (at line 1, column 9). That line has a",
        ),
        ("[schedule]\ntimezone = 'Mars/X'", "chelate.toml:2: schedule.timezone: 'Mars/X' is no"),
        ("[schedule]\ninterval = '999999999d'", "chelate.toml:2: schedule.interval"),
        ("work_pool = 'a/b'", "chelate.toml:1: work_pool: a name cannot"),
        ("work_pool = 'Prefect-x'", "chelate.toml:1: work_pool: a name cannot"),
        ("format = 2", "chelate.toml:1: format"),
    ],
)
def test_a_mistake_in_the_configuration_names_its_line(text, said):
    with pytest.raises(UsageError) as raised:
        TomlFile("chelate.toml", text).as_model(Config)
    assert str(raised.value).startswith(said)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_the_configuration_reads_as_people_save_it(write, encoding):
    text = "# 这是项目的配置文件，列出要检查的数据\r\ninputs = '实验数据\\*.csv'\r\n"
    config = TomlFile.read(write("chelate.toml", text.encode(encoding))).as_model(Config)
    assert config.inputs == ["实验数据/*.csv"]


def test_the_templates_examples_are_valid_once_uncommented():
    template = (Path(chelate.__file__).parent / "workspace_template/chelate.toml").read_text()
    lines = [line.removeprefix("# ") for line in template.splitlines()[1:]]
    assert len(TomlFile("chelate.toml", "\n".join(lines)).as_model(Config).step) == 2
