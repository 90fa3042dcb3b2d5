"""Help, exit codes and errors."""

import subprocess
import sys

import pytest

from gnnexplainer.cli import main, train


def test_help_has_examples_and_loads_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "gnnexplainer", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "examples:" in done.stdout
    assert "argparse" in imported
    assert not imported & {"torch", "numpy", "pandas", "pyarrow", "matplotlib"}


@pytest.mark.parametrize("name", ["train", "explain"])
def test_the_examples_in_the_help_parse(name, capsys):
    from gnnexplainer.cli import build_parser

    with pytest.raises(SystemExit):
        main([name, "--help"])
    lines = [line.split() for line in capsys.readouterr().out.partition("examples:")[2].splitlines()]
    examples = [line[1:] for line in lines if line[:2] == ["gnnexplainer", name]]
    assert len(examples) > 3
    assert all(build_parser().parse_args(example).run for example in examples)


@pytest.mark.parametrize(
    "line",
    ["", "train --out m", "train --edges e --out m --steps 0", "train --edges e --out m --encoding hex"],
)
def test_bad_options_exit_with_2(line):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())


def test_a_missing_file_is_one_line(command, tmp_path):
    done = command("train --label y --out m --edges", tmp_path / "none.csv", code=1)
    assert (done.out, done.err) == (
        "",
        f"gnnexplainer: error: {tmp_path}/none.csv: No such file or directory.\n",
    )
    with pytest.raises(FileNotFoundError):
        command("--traceback train --label y --out m --edges", tmp_path / "none.csv")


def test_ctrl_c_exits_with_130(command, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "read_source", interrupt)
    assert "interrupted" in command("train --edges e --out m", code=130).err
