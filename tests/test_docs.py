"""The examples of the README and of every page of the manual run, in order, in an empty folder.

A page's `python` blocks share one namespace. In a `console` block, each `$ gnnexplainer ...` line runs too.
"""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import torch

from gnnexplainer.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ gnnexplainer (.*)$", re.MULTILINE)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)")


def examples(page):
    text = page.read_text(encoding="utf-8")
    blocks = [(block[1], block[2], text.count("\n", 0, block.start(2))) for block in BLOCK.finditer(text)]
    return [block for block in blocks if block[0] in ("python", "console")]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {"__name__": "__main__"}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        for language, code, line in examples(page):
            if language == "python":
                exec(compile("\n" * line + code, page, "exec"), namespace)
            else:
                for command in COMMAND.findall(code.replace("\\\n", " ")):
                    assert main(shlex.split(command, comments=True)) == 0, command
            plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_lead_somewhere(page):
    for path, anchor in LINK.findall(re.sub(r"`[^`\n]*`", "", prose(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)$", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings]
