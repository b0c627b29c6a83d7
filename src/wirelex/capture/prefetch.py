"""Run a stage a little ahead of its consumer, on another core."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

Item = TypeVar("Item")


def prefetched(
    items: Generator[Item, None, None], depth: int, on_close: Callable[[], None] | None = None
) -> Generator[Item, None, None]:
    """The same items, none of which may be None. A failure is raised in its turn, and closing stops the stage.

    Closing waits for the item that is being made. Where that can take long, `on_close` should cut it short.
    """
    with closing(items):
        # The first item compiles the kernels, which Ctrl-C can interrupt only in the calling thread.
        item = next(items, None)
        worker = ThreadPoolExecutor(1, "wirelex-capture")
        try:
            coming = deque(worker.submit(next, items, None) for _ in range(depth))
            while item is not None:
                yield item
                item = coming.popleft().result()
                coming.append(worker.submit(next, items, None))
        finally:
            if on_close:
                on_close()
            worker.shutdown(cancel_futures=True)
