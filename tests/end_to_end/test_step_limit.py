"""A seeded random nest of loops runs with a limit of exactly its steps, and is refused with one fewer."""

import random

import pytest

from command import cubesim, refusal

BLOCKS = 3


def formula(rng, names):
    """Text that means the same in a tile program and in Python."""
    a, b = rng.choice(names), rng.choice([*names, "1", "3"])
    return rng.choice([a, "4", "70", f"{a} + {b}", f"5 - {a}", f"min({a}, {b})", f"({a} == {b}) * 6",
                       f"({a} < {b}) * 2", f"max({a}, 0) % 3"])


def statements(rng, names, depth):
    made = []
    for _ in range(rng.randint(1, 3)):
        kind, value = rng.choice(["let", "for", "for", "if"] if depth < 2 else ["let"]), formula(rng, names)
        if kind == "let":
            made.append(("let", f"min({value}, 9)"))
        elif kind == "for":
            inner = statements(rng, [*names, f"i{depth}"], depth + 1)
            made.append(("for", value, f"i{depth}", rng.choice(["0", "block", "v"]), inner))
        else:
            made.append(("if", value, statements(rng, names, depth + 1), statements(rng, names, depth + 1)))
    return made


def text(body):
    forms = {"let": lambda value: f"let v = {value}",
             "for": lambda end, name, begin, inner: f"for {name} in {begin} to {end} {{\n{text(inner)}\n}}",
             "if": lambda value, then, otherwise: f"if {value} {{\n{text(then)}\n}} else {{\n{text(otherwise)}\n}}"}
    return "\n".join(forms[kind](*rest) for kind, *rest in body)


def steps(body, values):
    """Each statement is a step, as are the end of a trip and the jump over an `else`."""
    count = len(body)
    for kind, value, *rest in body:
        value = eval(value, {}, values)
        if kind == "let":
            values["v"] = value
        elif kind == "if":
            count += steps(rest[0], values) + 1 if value else steps(rest[1], values)
        else:
            for values[rest[0]] in range(eval(rest[1], {}, values), value):
                count += steps(rest[2], values) + 1
    return count


@pytest.mark.parametrize("seed", range(25))
def test_the_limit_is_exact(tmp_path, seed):
    body = [("let", "2"), *statements(random.Random(seed), ["block", "v"], 0)]
    (tmp_path / "k.tile").write_text(f"kernel k() blocks {BLOCKS} {{\n{text(body)}\n}}\n")
    total = sum(steps(body, {"block": block}) for block in range(BLOCKS))
    cubesim("run", tmp_path / "k.tile", "--timing-only", "--max-steps", total)
    assert "--max-steps" in refusal("run", tmp_path / "k.tile", "--timing-only", "--max-steps", total - 1)
