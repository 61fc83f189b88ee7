"""Local worker processes.

They are new interpreters. A forked one would inherit the locks of the caller's other threads, and one that
`multiprocessing` spawns would run the caller's script again.
"""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe
from typing import Any

_START = "import sys; sys.path[:] = sys.argv[2:]; from cubesim._workers import serve; serve(int(sys.argv[1]))"
_ATTEMPTS = 2  # a worker may be killed for another row's appetite


def serve(descriptor: int) -> None:
    """Answers calls until the parent goes away."""
    with Connection(descriptor) as parent:
        try:
            while True:
                function, arguments = parent.recv()
                parent.send(function(*arguments))
        except (EOFError, ConnectionError):
            return


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-c", _START, str(theirs.fileno()), *map(str, sys.path)]
            # In its own session it does not see Ctrl-C, on which the parent ends it.
            self.process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, start_new_session=True
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class LocalWorkers:
    """Runs calls on up to `count` processes. One that dies is replaced, and spoils no other call."""

    def __init__(self, count: int | None) -> None:
        self._threads = ThreadPoolExecutor(len(os.sched_getaffinity(0)) if count is None else count)
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        self._started: list[_Worker] = []
        self._closed = False
        self._starting = threading.Lock()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._threads.submit(self._call, function, arguments)

    def close(self) -> None:
        with self._starting:
            self._closed = True
        for worker in self._started:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._started:
            worker.connection.close()

    def _start(self) -> _Worker:
        with self._starting:
            if self._closed:
                raise BrokenExecutor("the sweep has ended")
            self._started.append(_Worker())
            return self._started[-1]

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = self._start()
        for attempt in range(_ATTEMPTS):
            if attempt > 0:
                worker = self._start()
            try:
                worker.connection.send((function, arguments))
                answer = worker.connection.recv()
            except (EOFError, OSError):
                worker.kill()
                worker.connection.close()
            else:
                self._idle.put(worker)
                return answer
        raise BrokenExecutor(f"it ended with status {worker.process.returncode}")
