"""Work that needs more memory than a thread's share takes turns, so that only one such piece runs at a time."""

import threading
from contextlib import AbstractContextManager, nullcontext

_TURN = threading.Lock()


def taking_turns(is_large: bool) -> AbstractContextManager[object]:
    return _TURN if is_large else nullcontext()
