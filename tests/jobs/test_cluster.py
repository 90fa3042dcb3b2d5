"""A real scheduler, and two worker processes with two threads each, on 127.0.0.1."""

import os
import pickle
import signal
import threading

import pytest
import torch
from torch_geometric.nn import MessagePassing

import gnnexplainer as gx
from gnnexplainer.engine import engine, subject
from gnnexplainer.jobs import checkpoint, job
from tests.jobs.cases import assert_identical, case

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("small")


def prepare_worker(threads, dask_worker):
    """Cuts chunks as this process does, and logs each recording and the size of each chunk."""
    torch.set_num_threads(threads)
    engine.MOST_TARGETS, dask_worker.log = 5, []
    record, solve = subject.Subject.record, job.solve
    subject.Subject.record = lambda *args: dask_worker.log.append("recording") or record(*args)
    job.solve = lambda problem, *rest: dask_worker.log.append(problem.slots.count) or solve(problem, *rest)


@pytest.fixture(scope="module")
def connection():
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, scheduler_port=0, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.run(prepare_worker, torch.get_num_threads())
        yield client


@pytest.fixture
def client(connection):
    connection.run(lambda dask_worker: dask_worker.log.clear())
    yield connection
    assert not parcels(connection)


def logs(client):
    return list(client.run(lambda dask_worker: dask_worker.log).values())


def parcels(client):
    names = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    return [name for own in names for name in own if name.startswith("gnnexplainer")]


def test_each_worker_records_once_and_no_graph_comes_back(client, solved, monkeypatch):
    model, data, targets = case("nodes")
    data.x = torch.cat([data.x, torch.zeros(50_000, 4)])
    del data.node_names
    monkeypatch.setattr("gnnexplainer.jobs.cluster.PARCEL_BYTES", 300_000)
    sizes, result = [], distributed.Future.result
    with monkeypatch.context() as patch:
        patch.setattr(
            distributed.Future,
            "result",
            lambda future: sizes.append(len(pickle.dumps(sent := result(future)))) or sent,
        )
        found = gx.explain(model, data, **targets, client=client)
    assert not solved and [log.count("recording") for log in logs(client)] == [1, 1]
    assert sum(sizes) < data.x.nbytes / 4
    assert {e.layout.x["node"].data_ptr() for e in found} == {data.x.data_ptr()}
    assert_identical(found, gx.explain(model, data, **targets))


@pytest.mark.parametrize("task", ["links", "graphs", "typed", "general"])
def test_results_equal_the_local_ones(task, client):
    model, data, targets = case(task)
    assert_identical(gx.explain(model, data, **targets, client=client), gx.explain(model, data, **targets))
    assert all(logs(client))  # idle workers take a share even of a single block


def test_a_layer_class_that_workers_cannot_import(client):
    class Layer(MessagePassing):
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x)

        def message(self, x_j):
            return x_j.tanh()

    _, data, targets = case("nodes")
    assert Layer().propagate.__module__.endswith("_propagate")
    assert_identical(
        gx.explain(Layer(), data, **targets, client=client), gx.explain(Layer(), data, **targets)
    )


def test_two_jobs_at_once_share_the_workers_threads(client):
    found = {}

    def run(seed):
        model, data, targets = inputs[seed]
        found[seed] = gx.explain(model, data, **targets, seed=seed, client=client)

    inputs = [case("nodes"), case("links")]
    threads = [threading.Thread(target=run, args=(seed,)) for seed in range(2)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    for seed, (model, data, targets) in enumerate(inputs):
        assert_identical(found[seed], gx.explain(model, data, **targets, seed=seed))


def test_errors_reach_the_caller(client):
    model, data, targets = case("nodes")
    with pytest.raises(ValueError, match="label=9 is out of range"):
        gx.explain(model, data, **targets, label=9, client=client)
    with pytest.raises(TypeError, match=r"distributed\.Client"):
        gx.explain(model, data, **targets, client="tcp://127.0.0.1:8786")
    model.lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent to the workers"):
        gx.explain(model, data, **targets, client=client)


def test_what_a_vanished_client_left_is_cleared(client):
    from gnnexplainer.jobs.cluster import _Parcel

    client.register_plugin(_Parcel(b"a graph"), name="gnnexplainer/0/Client-gone")
    assert parcels(client)
    gx.explain(*case("nodes")[:2], nodes=0, client=client)
    assert not parcels(client)


def test_a_local_checkpoint_resumes_on_a_cluster_that_loses_a_worker(client, tmp_path, monkeypatch, solved):
    model, data, targets = case("nodes")
    plain = gx.explain(model, data, **targets, checkpoint=tmp_path)
    for part in sorted(tmp_path.glob("part-*"))[2:]:
        part.unlink()
    victims, save = list(client.run(os.getpid).values())[:1], checkpoint.Checkpoint.save

    def save_and_kill(*args):
        save(*args)
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)

    # A replacement would not cut the small chunks of these tests.
    for worker in client.cluster.workers.values():
        monkeypatch.setattr(worker, "instantiate", never)
    monkeypatch.setattr(checkpoint.Checkpoint, "save", save_and_kill)
    solved.clear()
    assert_identical(gx.explain(model, data, **targets, checkpoint=tmp_path, client=client), plain)
    assert not victims and len(client.nthreads()) == 1
    assert_identical(gx.explain(model, data, **targets, checkpoint=tmp_path), plain)
    assert not solved


async def never():
    """Stands in for the restart of a dead worker."""
