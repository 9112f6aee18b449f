"""A device that computes on the CPU, and refuses what CUDA or MPS would refuse."""

import torch
from torch import Tensor
from torch.func import debug_unwrap
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

PRETEND = torch.device("cpu", 1)
HOST = torch.device("cpu")

_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "backward"}
_INDEXING = {"__getitem__", "__setitem__", "index_put_"}
_ONLY_ON_THE_HOST = {"numpy", "__array__"}
_MISSING_ON_MPS = {"mode"}


class DeviceError(RuntimeError):
    pass


class PretendDevice(TorchFunctionMode):
    """A tensor is on `PRETEND` when its storage is marked. It holds only in the thread that entered it."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "")
        if name == "__get__" and function.__self__ is Tensor.device:
            return _device_of(args[0])
        if name == "__get__" and function.__self__ is Tensor.is_mps:
            return _is_marked(args[0])
        if name in ("to", "cpu"):
            return _moved(function, args, kwargs)

        tensors = _tensors_in((args, kwargs))
        is_there = any(map(_is_marked, tensors))
        if kwargs.get("device") is not None:
            is_there = torch.device(kwargs["device"]) == PRETEND
        elif is_there and name not in _MAY_MIX:
            _check(name, args, tensors)
        result = function(*args, **kwargs)
        if name == "as_tensor" and is_there and not _is_marked(result):
            result = result.clone()
        if is_there and name != "copy_":
            for tensor in _tensors_in(result):
                if not any(tensor is each for each in tensors):
                    _mark(tensor)
        return result


def _check(name, args, tensors):
    """Some of the tensors are on the device."""
    if name in _ONLY_ON_THE_HOST | _MISSING_ON_MPS:
        raise DeviceError(f"{name} does not work on the device")
    if name in _INDEXING and _is_marked(args[0]):  # A host's indices are sent over, and so is a plain assignment.
        is_by_tensor = any(isinstance(each, Tensor | list) for each in tree_leaves(args[1]))
        tensors = _tensors_in(args[2:]) if is_by_tensor else []
    if any(tensor.ndim and not _is_marked(tensor) for tensor in tensors):
        raise DeviceError(f"{name} mixes the device's tensors with the host's")


def _moved(function, args, kwargs):
    tensor, *rest = args
    places = [each for each in (*rest, kwargs.get("device")) if isinstance(each, str | torch.device | Tensor)]
    wanted = HOST if function.__name__ == "cpu" else _device_of(places[0] if places else tensor)
    result = function(*args, **kwargs)
    if wanted == _device_of(tensor) and "memory_format" not in kwargs and result.dtype == tensor.dtype:
        return tensor
    result = result.clone()
    if wanted == PRETEND:
        _mark(result)
    return result


def _device_of(place):
    if isinstance(place, Tensor):
        return PRETEND if _is_marked(place) else place.device
    return torch.device(place)


def _tensors_in(values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]


def _is_marked(tensor):
    return hasattr(debug_unwrap(tensor).untyped_storage(), "is_on_the_device")


def _mark(tensor):
    if tensor.dtype == torch.float64:
        raise DeviceError("MPS has no float64")
    debug_unwrap(tensor).untyped_storage().is_on_the_device = True
