"""`arith` at each width, against Python's integers."""

import random
import re

import numpy as np
import pytest

from pto_text import run, tile


def signed(value, bits):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def results(a, b, bits):
    """Each operation's operands, its result and that one's width."""
    x, y, count = a % (1 << bits), b % (1 << bits), b % bits
    plain = {"addi": a + b, "subi": a - b, "muli": a * b, "andi": a & b, "ori": a | b, "xori": a ^ b,
             "minsi": min(a, b), "maxsi": max(a, b), "minui": min(x, y), "maxui": max(x, y)}
    if b != 0:
        plain |= {"divui": x // y, "remui": x % y, "ceildivui": -(-x // y)}
    if b not in (0, -1):
        plain |= {"divsi": toward_zero(a, b), "remsi": a - b * toward_zero(a, b),
                  "floordivsi": a // b, "ceildivsi": -(-a // b)}
    for name, value in plain.items():
        yield f"{name} A, B : i{bits}", value, bits
    for name, value in {"shli": a << count, "shrsi": a >> count, "shrui": x >> count}.items():
        yield f"{name} A, N : i{bits}", value, bits
    for name, value in {"eq": a == b, "slt": a < b, "sge": a >= b, "ult": x < y, "ugt": x > y}.items():
        yield f"cmpi {name}, A, B : i{bits}", value, 1
    yield f"index_castui A : i{bits} to index", x, 64
    for other in (1, 8, 32, 64):
        casts = {"trunci": a} if other < bits else {"extsi": a, "extui": x} if other > bits else {}
        for name, value in casts.items():
            yield f"{name} A : i{bits} to i{other}", value, other


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("bits", [1, 8, 32, 64])
def test_widths(tmp_path, bits, loaded):
    """A tile of a fixed valid shape that is given another one names it in a warning, which shows each result."""
    rng = random.Random(bits)
    edges = [0, 1, 2, -1, -(1 << bits - 1), (1 << bits - 1) - 1]
    data, lines, expected = [], [], {}
    for _ in range(12):
        a, b = (signed(rng.choice([rng.choice(edges), rng.getrandbits(bits)]), bits) for _ in "ab")
        operands = {}
        for letter, value in {"A": a, "B": b, "N": b % bits}.items():
            operands[letter] = name = f"%in{len(data)}"
            read = f"{name}_ = pto.load_scalar %P[%c{len(data)}]\n{name} = arith.trunci {name}_ : i64 to i{bits}"
            lines.append(read if loaded else f"{name} = arith.constant {value} : i{bits}")
            data.append(value)
        for form, value, width in results(a, b, bits):
            name = f"t{len(expected)}"
            expected[name] = signed(int(value), width)
            lines += [f"%{name}_ = arith.{re.sub('[ABN]', lambda letter: operands[letter[0]], form)}",
                      f"%{name}__ = arith.index_cast %{name}_ : i{width} to index",
                      tile(name, "mat", "4096x16xf16", given=f"valid_row = %{name}__")]
    kernel = {"head": "%P: !pto.ptr<i64>, %C: !pto.ptr<f32>", "body": "\n".join(lines)}
    result, _ = run(tmp_path, kernel, P=np.int64(data))
    shown = [re.match(r"%(\w+) is given a valid extent of (-?\d+)", one["message"])
             for one in result["findings"] if one["kind"] != "idle"]
    assert {one[1]: int(one[2]) for one in shown} == expected
