"""Many runs, on local processes or on any executor."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from cubesim import _core
from cubesim._options import Call
from cubesim._report import Report
from cubesim._workers import LocalWorkers
from cubesim.errors import InputError

_FILE_OPTIONS = ("json", "csv", "html", "junit", "vary", "list", "out", "emit", "trace", "msprof")


def _run_row(name: str, path: str, index: int, call: Call) -> Report:
    try:
        values = json.loads(_core.run_one(path, index, call.pairs, call.arrays))
    except InputError as error:
        values = {"status": "error", "error": str(error)}
    return Report(json.dumps({**values, "name": name}))


def _submit(pool: Any, *row: Any) -> Future[Report]:
    future: Future[Report] = Future()
    try:
        future = pool.submit(_run_row, *row)
    except BrokenExecutor as error:
        future.set_exception(error)
    return future


def _report_of(name: str, future: Future[Report]) -> Report:
    error = future.exception()
    # Dask has an exception of its own, and may not be installed.
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        message = f"the worker that ran this died ({error}), perhaps for lack of memory; use timing_only or fewer"
        return Report(json.dumps({"name": name, "status": "error", "error": f"{message} workers"}))
    return future.result()


def sweep(
    cases: str | os.PathLike[str] | Iterable[Mapping[str, Any]], executor: Any = None, **options: Any
) -> list[Report]:
    """Returns a report for each case, in order. One that is refused, or kills its worker, has the status "error".

    `cases` is a workload file, which the workers must also be able to read, or mappings of `matmul`'s
    options, each with an optional "name". `options` apply to all. `executor` is a `concurrent.futures`
    executor or a Dask client; by default, local processes.
    """
    for name in _FILE_OPTIONS:
        if name in options:
            raise InputError(f"sweep returns its reports and has no '{name}'; use the command line for that")
    processes = options.pop("threads", None)
    options["threads"] = 1
    if isinstance(cases, (str, os.PathLike)):
        path, call = os.path.abspath(cases), Call(options)
        rows = [(name, path, index, call) for index, name in _core.list_rows(path, call.pairs)]
    else:
        merged = [{"name": f"case {index}", **options, **case} for index, case in enumerate(cases)]
        rows = [(str(case.pop("name")), "", 0, Call(case)) for case in merged]

    with contextlib.ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(contextlib.closing(LocalWorkers(processes)))
        pool = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
        futures = [_submit(pool, *row) for row in rows]
        for future in futures:
            stack.callback(future.cancel)
        reports = [_report_of(name, future) for (name, *_), future in zip(rows, futures)]
    return reports
