"""`calibrate`, on rows that a made-up chip "measured"."""

import json
import re

import pytest
from command import cubesim, refusal, report

HEADER = "m,n,k,tile_m,tile_n,tile_k,measured_us,source\n"


def measure(k, hidden, n=256, source=""):
    changes = [word for name, value in hidden.items() for word in ("--set", f"{name}={value}")]
    flags = f"--m 16 --n {n} --k {k} --tile-m 16 --tile-n 256 --tile-k 64 --timing-only".split()
    return f"16,{n},{k},16,256,64,{report('matmul', *flags, *changes)['time_us']},{source}\n"


def fields_of(path):
    return dict(re.findall(r"^(\w+): (\S+)", path.read_text(), re.MULTILINE))


@pytest.mark.parametrize("known, hidden", [
    # A rate of misses shows only on a chip with no limit on what is in flight, as version 1 files have it.
    ({"kib_in_flight": 1e9, "requests_in_flight": 1e9}, {"launch_us": 4.5, "miss_bytes_per_cycle": 33.0}),
    ({}, {"launch_us": 1.5, "kib_in_flight": 20.0}),
])
def test_it_recovers_made_up_parameters(tmp_path, known, hidden):
    (tmp_path / "m.csv").write_text(HEADER + "".join(measure(k, known | hidden) for k in (64, 256, 1024, 4096)))
    (tmp_path / "b.textproto").write_text('base: "910b2"\n' + "".join(f"{name}: {known[name]}\n" for name in known))
    cubesim("calibrate", tmp_path / "m.csv", "--chip", tmp_path / "b.textproto", "--fit", ",".join(hidden),
            "--out", tmp_path / "c.textproto")
    fitted = fields_of(tmp_path / "c.textproto")
    assert {name: float(fitted[name]) for name in hidden} == pytest.approx(hidden, rel=0.01)
    assert report("sweep", tmp_path / "m.csv", "--chip", tmp_path / "c.textproto")["summary"]["worst_abs_error"] < 0.01


def test_it_finds_on_whole_runs_how_much_of_l2_can_be_used(tmp_path):
    """B has 11 to 14 of the 16 MiB and is read twice, which the start of a run does not show."""
    chip = tmp_path / "small.textproto"
    chip.write_text('base: "910b2"\nl2_mib: 16\nl2_usable_share: 0.95\n')
    rows = ["m,n,k,cores,tile_m,tile_n,tile_k,swizzle,measured_us\n"]
    for n in (5632, 6400, 7168):
        flags = f"--m 32 --n {n} --k 1024 --cores 1 --tile-m 16 --tile-n 64 --tile-k 64 --swizzle 1 --timing-only"
        time = report("matmul", *flags.split(), "--chip", chip, "--set", "l2_usable_share=0.77")["time_us"]
        rows.append(f"32,{n},1024,1,16,64,64,1,{time}\n")
    (tmp_path / "m.csv").write_text("".join(rows))
    cubesim("calibrate", tmp_path / "m.csv", "--chip", chip, "--fit", "l2_usable_share", "--out", tmp_path / "c")
    assert 11.5 / 16 < float(fields_of(tmp_path / "c")["l2_usable_share"]) < 13 / 16


def held_out(tmp_path, *flags):
    said = cubesim("calibrate", tmp_path / "m.csv", "--fit", "launch_us", "--folds", 2, "--out", tmp_path / "c",
                   "--json", tmp_path / "rows.json", *flags).stdout
    return said, [row["time_us"] for row in json.loads((tmp_path / "rows.json").read_text())["rows"]]


def test_a_fold_holds_out_a_whole_source_and_owes_nothing_to_the_chips_values(tmp_path):
    """Two laboratories disagree about the launch, so each one's rows get the other's."""
    rows = [measure(k, {"launch_us": launch}, source=source)
            for launch, source in ((2, "north"), (6, "south")) for k in (64, 128, 192)]
    (tmp_path / "m.csv").write_text(HEADER + "".join(rows))
    measured = [float(row.split(",")[6]) for row in rows]
    said, times = held_out(tmp_path)
    assert times == pytest.approx(measured[3:] + measured[:3], rel=0.01)
    assert re.search(r"by fold +6 rows: mean .*% \(roofline .*%\)", said)
    assert held_out(tmp_path, "--set", "launch_us=9")[1] == times


def test_rows_of_one_shape_cannot_be_split_among_folds(tmp_path):
    (tmp_path / "m.csv").write_text("m,n,k,measured_us\n16,16,16,5\n32,16,16,6\n")
    assert "only 1 source(s) or families of shapes" in refusal("calibrate", tmp_path / "m.csv", "--folds", 2)


def test_the_range_is_that_of_four_held_out_rows_in_five(tmp_path):
    """No parameter can explain these: of 19 rows, the second fastest took 0.8 of the model's time."""
    factors = [0.5, 0.8] + [1] * 15 + [1.25, 2]
    rows = [measure(64 * (i + 1), {}).split(",") for i in range(len(factors))]
    for row, factor in zip(rows, factors):
        row[6] = str(float(row[6]) * factor)
    (tmp_path / "m.csv").write_text(HEADER + "".join(",".join(row) for row in rows))
    held_out(tmp_path)
    fitted = fields_of(tmp_path / "c")
    assert (float(fitted["kernel_time_low"]), float(fitted["kernel_time_high"])) == pytest.approx((0.8, 1.25), rel=0.02)
    run = report("sweep", tmp_path / "m.csv", "--chip", tmp_path / "c")["rows"][0]
    assert run["time_range_us"] == pytest.approx([0.8 * run["time_us"], 1.25 * run["time_us"]], rel=0.02)
