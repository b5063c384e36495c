"""The workers of a Dask scheduler."""

import logging
import re
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from .extras import require_extra

CONNECT_SECONDS = 10


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    require_extra("cluster", "--scheduler")
    if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d+/?", address):
        raise ValueError(f"A scheduler's address looks like tcp://127.0.0.1:8786, not {address!r}.")
    from distributed import Client

    connect: Any = Client  # Dask has no type annotations here.
    logging.disable(logging.ERROR)  # Dask logs a lost scheduler with pages of tracebacks.
    try:
        with connect(address.rstrip("/"), timeout=CONNECT_SECONDS, set_as_default=False) as client:
            if not client.nthreads():
                print(f"The scheduler at {address} has no worker yet; waiting.", file=sys.stderr)
            yield client.get_executor(pure=False)
    finally:
        logging.disable(logging.NOTSET)
