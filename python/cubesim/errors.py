"""The exceptions that cubesim raises."""


class Error(Exception):
    """The base of them all. It is raised itself for a bug in cubesim."""


class InputError(Error, ValueError):
    """Bad usage or input. The message names the cause and the cure."""


class Refusal(InputError):
    """An operation that the chip, or the library whose rules were asked for, does not accept."""


class KernelError(Error, AssertionError):
    """Raised by `assert_ok` for a mismatch, a hazard or a deadlock."""
