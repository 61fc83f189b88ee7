"""Number formats that NumPy lacks, from their definitions."""

import numpy as np

# Exponent bits, mantissa bits and exponent bias.
FIELDS = {
    "e4m3": (4, 3, 7), "e5m2": (5, 2, 15), "e4m3fnuz": (4, 3, 8), "e5m2fnuz": (5, 2, 16),
    "e2m3": (2, 3, 1), "e3m2": (3, 2, 3), "e2m1": (2, 1, 1), "e1m2": (1, 2, 1),
}


def hif8_magnitude(code):
    bits = format(code, "07b")
    if bits.startswith("0000"):
        return 2.0 ** (code - 23) if code else 0.0
    if bits.startswith("0001"):
        return 1 + code % 8 / 8
    prefix, width = next(pair for pair in [("11", 3), ("10", 2), ("01", 1), ("001", 0)] if bits.startswith(pair[0]))
    sign, rest = bits[len(prefix)], bits[len(prefix) + 1:]
    exponent, mantissa = int("1" + rest[:width], 2), rest[width:]
    return 2.0 ** (-exponent if sign == "1" else exponent) * (1 + int(mantissa, 2) / 2 ** len(mantissa))


def decode_table(name):
    """The value of every code, in the order of the codes."""
    if name == "hif8":
        magnitudes = np.array([hif8_magnitude(code) for code in range(128)])
        magnitudes[0x6F] = np.inf
    else:
        exponent_bits, mantissa_bits, bias = FIELDS[name]
        exponent, mantissa = np.divmod(np.arange(1 << (exponent_bits + mantissa_bits)), 1 << mantissa_bits)
        magnitudes = ((exponent > 0) + mantissa / 2 ** mantissa_bits) * 2.0 ** (np.maximum(exponent, 1) - bias)
    if name == "e4m3":
        magnitudes[0x7F] = np.nan
    if name == "e5m2":
        magnitudes[0x7C:] = [np.inf, np.nan, np.nan, np.nan]
    table = np.concatenate([magnitudes, -magnitudes])
    if name == "hif8" or name.endswith("fnuz"):
        table[0x80] = np.nan
    return table


def encode(values, name):
    """The codes of values that the format holds exactly."""
    matches = np.asarray(values)[..., None] == decode_table(name)
    assert matches.any(axis=-1).all()
    return matches.argmax(axis=-1).astype(np.uint8)


def largest(name):
    table = decode_table(name)
    return table[np.isfinite(table)].max()


def round_to(values, name):
    """Nearest, ties to even. The small floats saturate."""
    values = np.asarray(values, np.float64)
    _, mantissa_bits, bias = (8, 7, 127) if name == "bf16" else FIELDS[name]
    spacing = 2.0 ** (np.maximum(np.frexp(values)[1] - 1, 1 - bias) - mantissa_bits)
    rounded = np.rint(values / spacing) * spacing
    return rounded if name == "bf16" else np.clip(rounded, -largest(name), largest(name))


def bf16_codes(values):
    return (round_to(values, "bf16").astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view("V2")


def keep_ten_mantissa_bits(values):
    """The truncation that quant words and Tensile's xf32 share."""
    return (np.asarray(values, np.float32).view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)


def apply_block_scales(values, codes, axis):
    """Multiplies each 32 elements along `axis` by their E8M0 scale."""
    scales = np.where(codes == 255, np.nan, 2.0 ** (codes.astype(int) - 127))
    return values * np.repeat(scales, 32, axis).take(range(values.shape[axis]), axis)
