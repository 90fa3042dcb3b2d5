import errno
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import gnnexplainer as gx
from gnnexplainer.jobs import Job
from tests.jobs import cases
from tests.jobs.cases import assert_identical, case

pytestmark = pytest.mark.usefixtures("small")


def parts(folder):
    return sorted(folder.glob("part-*.gx"))


def test_a_killed_job_resumes_to_the_same_bits(tmp_path, solved):
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    process = subprocess.Popen([sys.executable, cases.__file__, tmp_path], env=os.environ | threads)
    try:
        while len(parts(tmp_path)) < 2:
            assert process.poll() is None
            time.sleep(0.05)
    finally:
        process.kill()
        process.wait()
    kept = sum(len(gx.load(part)) for part in parts(tmp_path))
    model, data, targets = case("nodes")
    resumed = gx.explain(model, data, **targets, checkpoint=tmp_path)
    assert 0 < kept < 16 and sum(solved) == 40 - kept
    assert_identical(resumed, gx.explain(model, data, **targets))


@pytest.mark.parametrize("task", ["links", "graphs", "typed", "general"])
def test_only_missing_and_damaged_parts_are_solved_again(task, tmp_path, solved):
    model, data, targets = case(task)
    plain = gx.explain(model, data, **targets)
    assert_identical(gx.explain(model, data, **targets, checkpoint=tmp_path), plain)
    assert (plain[0].path == "general") == (task == "general")
    missing, damaged = parts(tmp_path)[1::2][:2]
    lost = len(gx.load(missing)) + len(gx.load(damaged))
    missing.unlink()
    damaged.write_bytes(damaged.read_bytes()[:200])
    solved.clear()
    with pytest.warns(UserWarning, match="damaged"):
        assert_identical(gx.explain(*case(task)[:2], **targets, checkpoint=tmp_path), plain)
    assert_identical(gx.explain(model, data, **targets, checkpoint=tmp_path), plain)
    assert sum(solved) == lost


def test_a_full_disk_keeps_finished_work(tmp_path, monkeypatch, solved):
    model, data, targets = case("nodes")
    options = {**targets, "label": np.arange(40) % 3, "repeats": 2, "signed": True}

    def fsync(_):
        if len(solved) > 5:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space left.*resume") as caught:
        patch.setattr(os, "fsync", fsync)
        gx.explain(model, data, **options, checkpoint=tmp_path)
    assert caught.value.errno == errno.ENOSPC and len(list(tmp_path.iterdir())) == 1 + 5
    left = 40 - sum(solved[:5])
    solved.clear()
    resumed = gx.explain(model, data, **options, checkpoint=tmp_path)
    assert sum(solved) == left and [e.label for e in resumed] == options["label"].tolist()
    assert_identical(resumed, gx.explain(model, data, **options))


CHANGES = {
    "model": lambda model, data, options: model.first.bias.data.add_(1e-3),
    "graph": lambda model, data, options: data.x[39].neg_(),
    "targets": lambda model, data, options: options.update(nodes=[1, 0]),
    "label": lambda model, data, options: options.update(label=0),
    r"size \(None, now 3\)": lambda model, data, options: options.update(size=3),
    r"seed \(0, now 1\)": lambda model, data, options: options.update(seed=1),
    r"undirected \(None, now False\)": lambda model, data, options: options.update(undirected=False),
}


@pytest.mark.parametrize("what", CHANGES)
def test_another_job_is_refused_by_name(what, tmp_path):
    (model, data, _), options = case("nodes"), {"nodes": [0, 1], "num_features": np.int64(2)}
    gx.explain(model, data, **options, checkpoint=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    CHANGES[what](model, data, options)
    with pytest.raises(ValueError, match=rf"differs in: {what}\. "):
        gx.explain(model, data, **options, checkpoint=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_another_forward_is_another_model(tmp_path):
    model, data, _ = case("nodes")
    gx.explain(model, data, nodes=0, forward=lambda m, d: m(d.x, d.edge_index), checkpoint=tmp_path)
    gx.explain(model, data, nodes=0, forward=lambda m, d: m(d.x, d.edge_index), checkpoint=tmp_path)
    with pytest.raises(ValueError, match="differs in: model"):
        gx.explain(model, data, nodes=0, forward=lambda m, d: -m(d.x, d.edge_index), checkpoint=tmp_path)


@pytest.mark.parametrize(("name", "inside"), [("notes.txt", True), ("job.gx", True), ("notes.txt", False)])
def test_other_files_are_left_alone(name, inside, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=r"not a (gnnexplainer )?checkpoint"):
        gx.explain(*case("nodes")[:2], nodes=0, checkpoint=tmp_path if inside else tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_call_that_fails_at_once_can_be_corrected(tmp_path):
    model, data, _ = case("nodes")
    with pytest.raises(ValueError, match="out of range"):
        gx.explain(model, data, nodes=0, label=7, checkpoint=tmp_path / "new" / "job")
    assert gx.explain(model, data, nodes=0, label=2, checkpoint=tmp_path / "new" / "job")[0].label == 2


@given(st.lists(st.booleans(), max_size=30), st.integers(1, 8))
def test_spans_cover_what_is_wanted_and_cross_no_block(wanted, block):
    spans = Job(None, None, None, None, block).spans(np.array(wanted, dtype=bool))
    assert [position for span in spans for position in span] == np.flatnonzero(wanted).tolist()
    assert all(span[0] // block == span[-1] // block for span in spans)
