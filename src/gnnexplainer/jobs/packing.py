"""A job as bytes, for the workers of a trusted cluster. Unpacking runs code."""

import io
import pickle
import sys
from types import SimpleNamespace
from typing import Any

import cloudpickle
import torch
from torch.fx import GraphModule
from torch.nn import Module

from gnnexplainer.jobs.job import Job


def pack(job: Job) -> io.BytesIO:
    """Memory that tensors share, as the graphs of a data set do, is written once."""
    packed = io.BytesIO()
    pickling: Any = SimpleNamespace(__name__=__name__, Pickler=_Pickler)
    # PyG writes these modules for each layer class as it is first used, so a worker cannot import them.
    for name in [name for name in sys.modules if name.endswith(("_propagate", "_edge_updater"))]:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        torch.save(job, packed, pickle_module=pickling, pickle_protocol=pickle.HIGHEST_PROTOCOL)
    except (pickle.PickleError, TypeError, RuntimeError) as error:
        raise TypeError(
            f"The model or the graph cannot be sent to the workers ({error}). Remove what cannot be "
            "pickled, such as an open file or TorchScript, or leave out client=."
        ) from error
    packed.seek(0)
    return packed


def unpack(content: bytes) -> Job:
    return torch.load(io.BytesIO(content), weights_only=False)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        # Unpickling a traced module traces it again, which breaks the optional arguments of `to_hetero`.
        if isinstance(item, GraphModule):
            state = {name: value for name, value in vars(item).items() if name != "_graph"}
            return _module_with, (type(item).forward,), state
        return super().reducer_override(item)


def _module_with(forward: Any) -> Module:
    return type("Traced", (Module,), {"forward": forward})()
