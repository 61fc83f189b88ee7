"""The vector instructions that go by indices, against NumPy: gathers, scatters, sorts and tables in GM."""

import itertools

import numpy as np
import pytest

from command import report
from vector_bench import NUMPY, Bench, Tile, to_codes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("kind, chip", [("f32", "910b2"), ("f16", "950pr"), ("u8", "910b2")])
def test_gathers_and_scatters(tmp_path, kind, chip):
    bench = Bench(tmp_path)
    for index_kind in "s32", "u16":
        a = bench.tile(kind, (6, 64))
        index = bench.tile(index_kind, (6, 48), bench.random.integers(0, 6 * 64, (6, 48)))
        chosen, scattered = index.codes[:5, :37], np.zeros(6 * 64, a.dtype)
        bench.run(f"vgather {a} <- {a} index={index} rows=5 cols=37", a, codes=a.codes.ravel()[chosen])
        for place, code in zip(chosen.ravel(), a.codes[:5, :37].ravel()):
            scattered[place] = code
        bench.run(f"vscatter {a} <- {a} index={index} rows=5 cols=37", a, codes=scattered.reshape(6, 64))

    # Indices count the gaps between the rows too.
    a, out = bench.tile(kind, (6, 10), pitch=32), bench.tile(kind, (1, 60))
    index = bench.tile("s32", (1, 60), [(32 * np.arange(6) + np.arange(10)[:, None]).ravel()])
    bench.run(f"vgather {out} <- {a} index={index}", out, codes=[a.codes.T.ravel()])

    a, out = bench.tile(kind, (6, 64)), bench.tile(kind, (3, 64))
    blocks = a.codes.reshape(-1, 32 // a.dtype.itemsize)
    offsets = bench.tile("u32", (3, 8), 32 * bench.random.integers(0, len(blocks), (3, 8)))
    bench.run(f"vgather_blocks {out} <- {a} index={offsets} cols=50", out,
              codes=blocks[offsets.codes // 32].reshape(3, -1)[:, :50])

    for pattern, by_rows in itertools.product([1, 2, 4, 8, 5, 10, 15], [False, True]):
        a, out = bench.tile(kind, (12, 64)), bench.tile(kind, (12, 64))
        kept = np.array([pattern >> i % 4 & 1 for i in range(11 if by_rows else 38)], bool)
        where = np.s_[kept, :] if by_rows else np.s_[:, kept]
        settings = f"pattern={pattern} rows=11 cols=38" + " by_rows" * by_rows
        picked, spread = a.codes[:11, :38][where], np.zeros((11, 38), a.dtype)
        spread[where] = picked
        bench.run(f"vpick {a} <- {a} {settings}", a, codes=picked)
        bench.run(f"vspread {out} <- {a} {settings}", out, codes=spread)
    bench.check(chip)


def records_of(keys, indices):
    records = np.zeros((*keys.shape, 2), np.uint32)
    records[..., 0] = keys.view(f"u{keys.itemsize}")
    records[..., 1] = indices
    return records.reshape(*keys.shape[:-1], -1).view(keys.dtype)


def descending(keys, ties):
    return np.lexsort((ties, -np.nan_to_num(keys.astype(np.float64)), ~np.isnan(keys)))


@pytest.mark.parametrize("kind", ["f32", "f16"])
def test_sorting(tmp_path, kind):
    bench = Bench(tmp_path)
    width = 8 // np.dtype(NUMPY[kind]).itemsize
    for index_rows in 1, 3:
        a, out = bench.filled(kind, (3, 96)), bench.tile(kind, (3, 96 * width))
        index = bench.tile("u32", (index_rows, 96))
        keys, indices = a.codes[:, :75], np.broadcast_to(index.codes, (3, 96))[:, :75]
        order = np.array([np.concatenate([at + descending(keys[row, at:at + 32], indices[row, at:at + 32])
                                          for at in (0, 32, 64)]) for row in range(3)])
        bench.run(f"vsort32 {out} <- {a} index={index} cols=75", out,
                  codes=records_of(np.take_along_axis(keys, order, 1), np.take_along_axis(indices, order, 1)))

    def sorted_lists(lengths):
        lists = [to_codes(bench.numbers(kind, length), kind) for length in lengths]
        keys = np.concatenate([keys[descending(keys, np.arange(len(keys)))] for keys in lists])
        return keys, bench.random.integers(0, 1 << 32, len(keys))

    def holding(records):
        tile = bench.tile("u8", (1, records.nbytes), records.view(np.uint8)[None])
        return Tile(bench, tile.address, kind, (1, len(records)))

    keys, indices = sorted_lists([8] * 8)
    order = np.concatenate([first + descending(keys[first:first + 32], np.arange(32)) for first in (0, 32)])
    a = holding(records_of(keys, indices))
    bench.run(f"vmerge_runs {a} <- {a} run={8 * width}", a, codes=[records_of(keys[order], indices[order])])

    for lengths, exhausted in itertools.product([[9, 20], [9, 20, 4], [9, 20, 14, 11]], [False, True]):
        keys, indices = sorted_lists(lengths)
        ends = np.cumsum(lengths)
        tiles = [holding(records_of(keys[end - n:end], indices[end - n:end])) for n, end in zip(lengths, ends)]
        order = descending(keys, np.arange(len(keys)))
        if exhausted:
            order = order[:np.isin(order, ends - 1).argmax() + 1]
        lists = "".join(f"{lead}{tile}" for lead, tile in zip(["<- ", ", ", " c=", " d="], tiles))
        lists += " exhausted" * exhausted
        out, counts = bench.tile(kind, (1, 64 * width)), bench.tile("s16", (1, 4))
        bench.run(f"vmerge {out} {lists} cols={40 * width}", out,
                  codes=[records_of(keys[order[:40]], indices[order[:40]])])
        bench.run(f"vmerge_counts {counts} {lists}", counts,
                  [np.bincount(np.searchsorted(ends, order, "right"), minlength=4)])
    bench.check("910b2")


TABLES = """
kernel k(table: f32[50, 24], rows: s32[2, 8], places: s32[2, 24], by_row: f32[16, 20], by_place: f32[2, 24],
         to_rows: f32[50, 24], to_places: f32[50, 24], padded: f32[8, 3]) blocks 2 per_vector_core infer_sync {
  tile row_index = ub[0]:s32[1, 8]
  tile place_index = ub[32]:s32[1, 24]
  tile lines = ub[1024]:f32[8, 24]
  tile elements = ub[2048]:f32[1, 24]
  load row_index <- rows[block, 0]
  load place_index <- places[block, 0]
  gather lines <- table[0, 0] index=row_index cols=20
  gather elements <- table[0, 0] index=place_index elements
  store by_row[8 * block, 0] <- lines cols=20
  store by_place[block, 0] <- elements
  scatter to_rows[0, 0] <- lines index=ub[0]:s32[8, 1] dn cols=20
  scatter to_places[0, 0] <- elements index=place_index elements
  if block == 0 {
    load ub[4096]:f32[8, 3] dn <- table[0]:f32[5, 3] dn pitch 24 rows=5 pad=min
    store padded[0, 0] <- ub[4096]:f32[8, 3] dn
  }
}
"""


@pytest.mark.parametrize("chip", ["910b2", "950pr"])
def test_tables_in_gm_and_padded_loads(tmp_path, chip):
    random = np.random.default_rng(2)
    table = random.normal(size=(50, 24)).astype(np.float32)
    rows, places = random.permutation(50)[:16].astype(np.int32), random.permutation(1200)[:48].astype(np.int32)
    inputs = {"table": table, "rows": rows.reshape(2, 8), "places": places.reshape(2, 24), "to_rows": -table,
              "to_places": -table}
    to_rows, to_places = -table, -table
    to_rows[rows, :20] *= -1
    to_places.ravel()[places] *= -1
    outputs = {"by_row": table[rows, :20], "by_place": table.ravel()[places].reshape(2, 24), "to_rows": to_rows,
               "to_places": to_places, "padded": np.vstack([table[:3, :5].T, np.full((3, 3), -np.inf)])}
    (tmp_path / "k.tile").write_text(TABLES)
    for name, values in inputs.items():
        np.save(tmp_path / f"{name}.npy", values)
    flags = ["run", "k.tile", "--chip", chip, *(f"--arg={name}={name}.npy" for name in inputs)]
    found = report(*flags, *(f"--save={name}=got_{name}.npy" for name in outputs), cwd=tmp_path)
    assert not found.get("findings")
    for name, values in outputs.items():
        np.testing.assert_array_equal(np.load(tmp_path / f"got_{name}.npy"), values, name)
    assert found["traffic"]["gm_to_ub"] == 4 * (2 * (8 + 24 + 8 * 20 + 24) + 5 * 3)
    assert report(*flags, "--timing-only", cwd=tmp_path)["cycles"] == found["cycles"]
