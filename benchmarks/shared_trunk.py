"""Lets profiles that see the same pictures share the trunk's work. It changes no answer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

from fewshot_mobile.runtime.bundle.opening import Bundle, Tensors


@contextmanager
def shared_trunk(bundle: Bundle, pictures_kept: int) -> Iterator[None]:
    run = Bundle.run
    side = bundle.manifest.photo.size

    @lru_cache(pictures_kept)
    def trunk(pixels: bytes) -> Tensors:
        return run(bundle, "trunk", {"photo": np.frombuffer(pixels, np.uint8).reshape(1, side, side, 3)})

    def run_shared(own: Bundle, graph_name: str, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
        return trunk(tensors["photo"].tobytes()) if graph_name == "trunk" else run(own, graph_name, tensors)

    with mock.patch.object(Bundle, "run", run_shared):
        yield
