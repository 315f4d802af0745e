"""Reads `pytorch_model.bin`, the only weights that many OPUS-MT models have, without PyTorch.

The file is a pickle. This reader knows only the few names that a dictionary of tensors needs,
and refuses every other, so the file cannot run code.
"""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from abreast_models.checkpoint import Weights
from abreast_models.errors import ModelError

_TYPES = {
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "DoubleStorage": "float64",
    "LongStorage": "int64",
}


class _Tensor(NamedTuple):
    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.types: dict[str, np.dtype[Any]] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _Tensor(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", storage if storage in _TYPES:
                return _TYPES[storage]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is no part of a tensor")

    def persistent_load(self, reference: Any) -> str:
        _, kind, key, *_ = reference
        self.types[key] = np.dtype(kind)
        return str(key)


def read_pytorch_file(path: Path) -> Weights:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

    try:
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
            file.seek(0)
            tensors, storages = _read_zip(file) if zipped else _read_legacy(file)
        return {name: _view(tensor, storages[tensor.storage]) for name, tensor in tensors.items()}
    except Exception as error:  # A damaged pickle can raise anything.
        raise ModelError(f"cannot read the weights in {path}: {error}") from error


def _read_zip(file: IO[bytes]) -> tuple[dict[str, _Tensor], dict[str, np.ndarray]]:
    with zipfile.ZipFile(file) as archive:
        root = archive.namelist()[0].partition("/")[0]
        unpickler = _Unpickler(archive.open(f"{root}/data.pkl"))
        tensors = unpickler.load()
        return tensors, {
            key: np.frombuffer(archive.read(f"{root}/data/{key}"), kind)
            for key, kind in unpickler.types.items()
        }


def _read_legacy(file: IO[bytes]) -> tuple[dict[str, _Tensor], dict[str, np.ndarray]]:
    """Before PyTorch 1.6: three pickled headers, the tensors, the storages' keys, and then their bytes."""
    for _ in range(3):
        _Unpickler(file).load()
    unpickler = _Unpickler(file)
    tensors, storages = unpickler.load(), {}
    for key in _Unpickler(file).load():
        count, kind = int.from_bytes(file.read(8), "little"), unpickler.types[key]
        storages[key] = np.frombuffer(file.read(count * kind.itemsize), kind)
    return tensors, storages


def _view(tensor: _Tensor, storage: np.ndarray) -> np.ndarray:
    size = storage.itemsize
    strides = [stride * size for stride in tensor.strides]
    # Unlike `as_strided`, this checks that the view stays inside its storage.
    return np.ndarray(
        tensor.shape, storage.dtype, storage.view(np.uint8), tensor.offset * size, strides
    ).astype(np.float32)
