"""Digests of a model and its data, to notice that either has changed."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse
import torch
import xxhash
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnexplainer.inputs.adjacency import entries
from gnnexplainer.inputs.convert import is_networkx

# A quick digest reads a sample of a tensor larger than this, and trusts PyTorch's count of writes to it.
MOST_BYTES_READ = 32 << 20


def fingerprint(items: Iterable[Any], quick: bool = False) -> str:
    """A digest of modules, graphs and plain values. Unless `quick`, it is the same in every process."""
    digest = xxhash.xxh3_128()

    def add(item: Any) -> None:
        if isinstance(item, Tensor):
            add_tensor(item)
        elif isinstance(item, np.ndarray):
            add(item.tolist()) if item.dtype.hasobject else digest.update(
                np.ascontiguousarray(item).view(np.uint8).data
            )
        elif isinstance(item, torch.nn.Module):
            for name, module in item.named_modules():
                settings = {k: v for k, v in vars(module).items() if k[0] != "_" and k != "training"}
                add(
                    (
                        name,
                        type(module).__name__,
                        settings,
                        module._parameters.items(),
                        module._buffers.items(),
                    )
                )
        elif isinstance(item, Data | HeteroData):
            add(item.to_dict())
        elif scipy.sparse.issparse(item):
            add((item.tocoo().data, *item.tocoo().coords))
        elif is_networkx(item):
            add((list(item.nodes(data=True)), list(item.edges(data=True))))
        elif isinstance(item, Mapping):
            add(sorted(item.items(), key=lambda pair: str(pair[0])))
        elif isinstance(item, str | int | float | np.generic | None):
            digest.update(f"{item!r},".encode())
        elif isinstance(item, list) and item and isinstance(item[0], str):
            digest.update(repr(item[:: 1 + len(item) // 10_000] if quick else item).encode())
        elif isinstance(item, list | tuple | type({}.items())):
            for part in item:
                add(part)
        else:
            add(getattr(item, "__qualname__", type(item).__qualname__))

    def add_tensor(tensor: Tensor) -> None:
        add((*tensor.shape, str(tensor.dtype)))
        if tensor.layout != torch.strided:
            return add(entries(tensor.detach()))
        if quick and tensor.nbytes > MOST_BYTES_READ and not tensor.is_inference():
            add((tensor._version, tensor.data_ptr()))
            tensor = tensor.detach()[tuple(slice(None, None, 1 + size // 1024) for size in tensor.shape)]
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)

    for item in items:
        add(item)
    return digest.hexdigest()
