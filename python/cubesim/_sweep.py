"""Many runs, on local processes or on any executor."""

import contextlib
import html
import json
import numbers
import os
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from cubesim import _core
from cubesim._options import Call
from cubesim._report import Report
from cubesim._workers import LocalWorkers
from cubesim.errors import InputError

_OUTPUT_OPTIONS = ("json", "csv", "html", "junit", "list", "out", "emit", "trace", "msprof")
_WORKLOAD_OPTIONS = ("vary", "tokens", "tp")
_LARGEST_COUNT = 10**12

# A workload file and the position of one of its rows, or no file, and the options.
_Job = tuple[str, int, Call]


class Sweep(list[Report]):
    """A report for each row. `summary` has the totals, as the JSON report does, and `str` gives the table."""

    def __init__(self, rows: Iterable[str] = (), summary: str = "{}", text: bytes = b"") -> None:
        super().__init__(Report(row) for row in rows)
        self.summary: dict[str, Any] = json.loads(summary)
        self._text = text.decode(errors="replace")

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>"


def _run_job(path: str, index: int, call: Call) -> bytes:
    try:
        return _core.run_one(path, index, call.pairs, call.arrays)
    except InputError as error:
        return _core.encoded_error(str(error))


def _submit(pool: Any, job: _Job) -> Future[bytes]:
    future: Future[bytes] = Future()
    try:
        future = pool.submit(_run_job, *job)
    except BrokenExecutor as error:
        future.set_exception(error)
    return future


def _result_of(future: Future[bytes]) -> bytes:
    error = future.exception()
    # Dask has an exception of its own, and may not be installed.
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return _core.encoded_error(
            f"the worker that ran this died ({error}), perhaps for lack of memory; use timing_only or fewer workers")
    return future.result()


def _run_all(jobs: list[_Job], executor: Any, processes: int | None) -> list[bytes]:
    """The encoded reports."""
    with contextlib.ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(contextlib.closing(LocalWorkers(processes)))
        pool = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
        futures = [_submit(pool, job) for job in jobs]
        for future in futures:
            stack.callback(future.cancel)
        results = [_result_of(future) for future in futures]
    return results


def _checked_count(count: Any) -> int:
    if not isinstance(count, numbers.Real) or not 0 <= float(count) <= _LARGEST_COUNT or float(count) % 1 != 0:
        raise InputError(f"count is {count!r}; give a whole number from 0 to {_LARGEST_COUNT}")
    return int(float(count))


def _checked_threads(threads: Any) -> int | None:
    if threads is None:
        return None
    if not isinstance(threads, numbers.Integral) or int(threads) < 1:
        raise InputError(f"threads is {threads!r}; give a whole number of 1 or more")
    return int(threads)


def sweep(
    cases: str | os.PathLike[str] | Iterable[Mapping[str, Any]], executor: Any = None, **options: Any
) -> Sweep:
    """Returns a report for each case, in order. One that is refused, or kills its worker, has the status "error".

    `cases` is a workload file, which the workers must also be able to read, or mappings of `matmul`'s
    options, each with an optional "name" and "count". `options` apply to all. `executor` is a
    `concurrent.futures` executor or a Dask client; by default, local processes.
    """
    for name in _OUTPUT_OPTIONS:
        if name in options:
            raise InputError(f"sweep returns its reports and has no '{name}'; use the command line for that")
    processes = _checked_threads(options.pop("threads", None))
    options["threads"] = 1
    if isinstance(cases, (str, os.PathLike)):
        path, call = os.path.abspath(cases), Call(options)
        indices, notes = _core.plan_sweep(path, call.pairs, call.arrays)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        results = _run_all([(path, index, call) for index in indices], executor, processes)
        return Sweep(*_core.finish_file(path, dict(zip(indices, results)), call.pairs, call.arrays))

    for name in _WORKLOAD_OPTIONS:
        if name in options:
            raise InputError(f"'{name}' is for a workload file; give each case its own options instead")
    merged = [{"name": f"case {index}", "count": 1, **options, **case} for index, case in enumerate(cases)]
    labels = [(str(case.pop("name")), _checked_count(case.pop("count"))) for case in merged]
    results = _run_all([("", 0, Call(case)) for case in merged], executor, processes)
    return Sweep(*_core.finish_cases([(name, count, result) for (name, count), result in zip(labels, results)]))
