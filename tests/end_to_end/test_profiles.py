"""The vendor profiler's files as workloads. The small ones here are made up, in the form of real ones."""

import csv
import io
import random
import re

import pytest
from command import EXAMPLES, SHARED, cubesim, needs_shared, refusal, report

HEADER = ["Name", "Type", "Accelerator Core", "Duration(us)", "Block Dim", "HF32 Eligible", "Input Shapes",
          "Input Data Types", "Input Formats", "Output Shapes", "Output Data Types", "Output Formats",
          "aicore_time(us)", "aic_total_cycles", "aic_mac_ratio", "aic_mte2_ratio"]
OP_SUMMARY = ["Op Name", "OP Type", "Task Type", "Task Duration(us)", "Block Num", *HEADER[5:]]


def task(inputs="32,64;48,64", output="32,48", kind="MatMulV2", time="10.000", types="FLOAT16;FLOAT16", out="FLOAT16",
         formats="ND;ND", blocks=2, clock=1800, cube="0.5", hf32="NO", core="AI_CORE"):
    return ["x", kind, core, time, str(blocks), hf32, f'"{inputs}"', types, formats, f'"{output}"', out, "ND",
            "100.000", str(100 * blocks * clock), cube, "0.75"]


TASKS = [task(time="10.125", cube="0.2"), task(kind="Gelu", time="30.000"), task(time="1200.000", cube="0.3"),
         task(time="12.500", cube="0.9", kind="MatMulV3"), task("64,32;64,16", "32,16", time="346.375"),
         task(kind="hcom_allReduce_", time="401.000", core="COMMUNICATION")]


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def path(tmp_path):
    def write(tasks):
        text = tasks if isinstance(tasks, str) else as_text([HEADER, *tasks])
        (tmp_path / "kernel_details.csv").write_bytes(text.encode())
        return tmp_path / "kernel_details.csv"
    return write


def test_each_distinct_product_has_its_count_its_medians_and_its_share(path):
    sweep = report("sweep", path(TASKS))
    assert [(row["name"], row["count"], row["measured_us"]) for row in sweep["rows"]] == [
        ("MatMulV2 f16 32x16x64 tn", 1, 346.375), ("MatMulV2 f16 32x48x64 nt", 3, 12.5)]
    row = sweep["rows"][1]
    assert row["ratio_errors"] == pytest.approx({"cube": row["pipes"]["cube"]["profiler_ratio"] - 0.3,
                                                 "mte2": row["pipes"]["mte2"]["profiler_ratio"] - 0.75})
    profile = sweep["summary"]["profile"]
    assert (profile["tasks"], profile["product_tasks"], profile["share"]) == (6, 4, 1569 / 2000)
    assert profile["skipped"] == [
        {"type": "hcom_allReduce_", "reason": "communication", "tasks": 1, "time_us": 401},
        {"type": "Gelu", "reason": "not a matrix product", "tasks": 1, "time_us": 30}]
    text = cubesim("sweep", path(TASKS)).stdout
    assert "4 of the profile's 6 tasks, and 78.5% of its time" in text and re.search("Gelu.*1.5%  not a matrix", text)


def test_measured_ratios_stand_beside_the_predicted_ones(path, tmp_path):
    text = cubesim("sweep", path(TASKS), "--csv", tmp_path / "t.csv").stdout
    with open(tmp_path / "t.csv") as table:
        row = list(csv.DictReader(table))[1]
    assert [row[f"measured_{pipe}_ratio"] for pipe in ("cube", "mte2", "mte1")] == ["0.3", "0.75", ""]
    pipes = report("sweep", path(TASKS))["rows"][1]["pipes"]
    assert f"mte2 {pipes['mte2']['profiler_ratio']:.0%} (75%), cube {pipes['cube']['profiler_ratio']:.0%} (30%)" in text
    assert f"Communication aside, the products take {1569 / 1599:.1%}" in text


def resaved(rows, number):
    return [[number(float(cell)) if re.fullmatch(r"\d+(\.\d+)?\s*", cell) else cell for cell in row] for row in rows]


def swap_marks(text):
    return text.translate(str.maketrans(".,", ",."))


SPREADSHEETS = {
    "excel": lambda rows: "\ufeff" + as_text(resaved(rows, lambda x: f"{x:.11G}")),
    "decimal commas": lambda rows: as_text(resaved(rows, lambda x: swap_marks(f"{x:.11G}")), delimiter=";"),
    "thousands": lambda rows: as_text(resaved(rows, lambda x: f"{x:,}")),
    "both": lambda rows: "sep=;\n" + as_text(resaved(rows, lambda x: swap_marks(f"{x:,}")), delimiter=";"),
    "tabs, quotes": lambda rows: as_text(rows, delimiter="\t", quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "title": lambda rows: as_text([["Step 5"], [""] * 9, [cell.upper() for cell in rows[0]], *rows[1:], [""] * 9]),
    "joined, reversed": lambda rows: as_text(row[::-1] for row in [*rows[:3], rows[0], *rows[3:]]),
    "quoted once": lambda rows: as_text([cell.strip('"') for cell in row] for row in rows),
}


@pytest.mark.parametrize("save", [*SPREADSHEETS.values(), lambda rows: as_text([OP_SUMMARY, *rows[1:]])],
                         ids=[*SPREADSHEETS, "op_summary"])
def test_files_as_spreadsheets_save_them(path, save):
    assert report("sweep", path(save([HEADER, *TASKS]))) == report("sweep", path(TASKS))


S8 = {"types": "INT8;INT8", "out": "DT_BF16"}


@pytest.mark.parametrize("line, flags", [
    (task("32,64;64,48;48", types="FLOAT;FLOAT;FLOAT", out="FLOAT", formats="FORMAT_ND;FORMAT_ND;FORMAT_ND"),
     "--m 32 --n 48 --k 64 --dtype f32 --bias 48"),
    (task("64,32;48,64;", types="FLOAT;FLOAT;DT_UNDEFINED", out="FLOAT", hf32="YES"),
     "--m 32 --n 48 --k 64 --dtype f32 --trans-a --trans-b --hf32 rint"),
    (task("32,64;3,4,16,16", formats="ND;FRACTAL_NZ"), "--m 32 --n 48 --k 64 --b-format nz"),
    (task("32,60;4,3,16,16", "32,40", formats="ND;FRACTAL_NZ"), "--m 32 --n 40 --k 60 --b-format nz --trans-b"),
    (task("2,3,32,64;3,64,48", "2,3,32,48", "BatchMatMulV2"), "--a 2x3x32x64 --b 3x64x48"),
    (task("32,64;3,4,16,32;96;;96;32", "32,96", "QuantBatchMatmulV3", formats="ND;FRACTAL_NZ", **S8),
     "--m 32 --n 96 --k 64 --dtype s8 --b-format nz --out-dtype bf16 --quant-scales 96 --token-scales 32 --bias 96"),
    (task("32,64;64,48;1", kind="QuantBatchMatmulV3", types="INT8;INT8;UINT64"),
     "--m 32 --n 48 --k 64 --dtype s8 --out-dtype f16 --quant-scale 0.5"),
    (task("32,64;3,64,48;;;;;;3;", kind="GroupedMatmul"), "--groups 11,11,10 --n 48 --k 64"),
    (task("32,64;2,64,48;;2,48;;;;2;32", kind="GroupedMatmul", **S8),
     "--groups 16,16 --n 48 --k 64 --dtype s8 --out-dtype bf16 --quant-scales 48 --token-scales 32"),
])
def test_each_form_of_product_runs_as_its_flags_would(path, line, flags):
    row, alone = report("sweep", path([line]))["rows"][0], report("matmul", *flags.split())
    assert [row[key] for key in ("operation", "cycles", "tensors")] == [
        alone[key] for key in ("operation", "cycles", "tensors")]


def test_transposes_follow_from_the_shapes(path):
    draw = random.Random(2)
    tasks, names = [], set()
    for _ in range(60):
        m, n, k = draw.sample(range(1, 5000), 3)
        a, b = draw.choice("nt"), draw.choice("nt")
        tasks.append(task(";".join([f"{m},{k}" if a == "n" else f"{k},{m}", f"{k},{n}" if b == "n" else f"{n},{k}"]),
                          f"{m},{n}", blocks=24))
        names.add(f"MatMulV2 f16 {m}x{n}x{k} {a}{b}")
    done = cubesim("sweep", path(tasks), "--list")
    assert set(done.stdout.splitlines()) == names and done.stderr == ""


def test_guesses_are_told_and_flags_settle_them(path):
    square = path([task("32,64;64,64", "32,64")])
    guessed, told = cubesim("sweep", square, "--list"), cubesim("sweep", square, "--list", "--trans-b")
    assert "leave a transpose open" in guessed.stderr and told.stderr == "" and guessed.stdout.endswith(" nt\n")
    grouped = path([task("32,64;2,64,48", kind="GroupedMatmul")])
    assert "shared out evenly" in cubesim("sweep", grouped, "--list").stderr


@pytest.mark.parametrize("line, reason", [
    (task(time="N/A"), "no duration"), (task(time="-3"), "no duration"), (task("", ""), "shapes were not recorded"),
    (task("32,64;48,60"), "however they are transposed"), (task("-1,64;48,64"), "known sizes"),
    (task(types="DT_ODD;FLOAT"), "'dt_odd' is unknown"), (task(formats="ND;FRACTAL_Z"), "'fractal_z' is not read"),
    (task("2,32,64;3,48,64", "3,32,48", "BatchMatMul"), "batches"), (task(kind="MatmulAllReduce"), "is not read"),
    (task("0,64;48,64", "0,48"), "empty"), (task()[:5], "not recorded"),
    (task("64,32;64,48", "2,32,48", "GroupedMatmul"), "only groups of A's rows"),
])
def test_a_product_that_cannot_be_run_is_skipped_with_its_line_and_reason(path, line, reason):
    done = cubesim("sweep", path([task(), line]), "--list")
    assert done.stdout.count("\n") == 1 and "csv:3: warning: 1 task(s)" in done.stderr and reason in done.stderr
    assert reason in refusal("sweep", path([line]))


def test_unreadable_durations_of_other_tasks_are_named(path):
    times = ["12 ms", "N/A", "0", "-3", "", "30.000", "1e99"]
    told = cubesim("sweep", path([task(), *(task(kind="Gelu", time=time) for time in times)]), "--list").stderr
    assert "csv:3: warning: the duration on line(s) 3, 6, 9 cannot be read" in told
    told = cubesim("sweep", path([task(), *[task(kind="Gelu", time="?")] * 12]), "--list").stderr
    assert "11, 12 and 2 more cannot be read" in told


@pytest.mark.parametrize("usual, odd, kind, reading", [
    ("52.000", "52,000", "MatMulV2", 52000), ("52.000", "52,000", "Gelu", 52000), ("52,5", "52.000", "Gelu", 52000),
    ("52.000", "52,000.000", "Gelu", None), ("52.000", "1,052,000", "Gelu", None), ("52", "52,000", "Gelu", None),
])
def test_a_duration_whose_mark_could_be_either_is_named(path, usual, odd, kind, reading):
    told = cubesim("sweep", path([task(time=usual), task(time=odd, kind=kind)]), "--list").stderr
    warning = f"line(s) 3 could have a thousands mark or a decimal one, and '{odd}' is read as {reading} us"
    assert warning in told if reading else told == ""


def test_a_total_under_the_table_is_no_task(path):
    done = cubesim("sweep", path([*TASKS, ["Total", "", "", "2000"]]))
    assert "csv:8: warning: 1 line(s) name no type" in done.stderr and "6 tasks, and 78.5%" in done.stdout


def test_garbage_counters_spoil_no_time(path):
    sweep = report("sweep", path([task(cube="7e12", clock=10**9), task(cube="N/A", clock=0)]))
    assert sweep["rows"][0]["count"] == 2 and list(sweep["rows"][0]["ratio_errors"]) == ["mte2"]
    assert "clock_mhz" not in sweep["summary"]["profile"]
    assert sweep["summary"]["warnings"] == ["the pipe ratios of 1 task(s) are impossible, and are not used"]


def test_a_profile_without_shapes_or_products_is_refused(path):
    assert "csv:1: this profile lacks Input Shapes" in refusal("sweep", path(as_text([HEADER[:5], task()[:5]])))
    assert "none of this profile's 1 task(s)" in refusal("sweep", path([task(kind="Add")]))


LARGE = {"inputs": "4096,64;2048,64", "output": "4096,2048"}


@pytest.mark.parametrize("line, flags, warning", [
    (task(blocks=20), "", None), (task(**LARGE, blocks=20), "--chip 910b3", None),
    (task(**LARGE, blocks=20), "", "a chip of 20 cores at 1800 MHz, and 910b2 has 24 at 1800 MHz; .* --chip 910b3"),
    (task(blocks=24), "--chip 910b3", "at least 24 cores"), (task(clock=1850), "", "use --chip 910b1"),
    (task(clock=1234), "", "use --set clock_mhz=1234"), (task(clock=1234), "--set clock_mhz=1234", None),
    (task(**LARGE, blocks=7, clock=1234), "", "--set cores=7"),
])
def test_a_chip_that_does_not_fit_is_pointed_out(path, line, flags, warning):
    told = cubesim("sweep", path([line]), "--list", *flags.split()).stderr
    assert re.search(warning, told) if warning else told == ""


def test_gains_are_ranked_by_the_time_saved_and_their_flags_give_that_time(path):
    tasks = [task("200,700;300,700", "200,300", time="100")] * 3
    tasks += [task(time="200"), task("8,16;24,16", "8,24", time="0.01")]
    sweep = report("sweep", path(tasks), "--timing-only")
    first, second = sweep["summary"]["profile"]["gains"]
    assert (first["measured_us"], second["measured_us"]) == (100, 200)
    again = report("matmul", *"--m 200 --n 300 --k 700 --trans-b --timing-only".split(), *first["schedule"].split())
    assert again["time_us"] == first["tuned_us"] <= sweep["rows"][0]["time_us"]
    assert first["saved_us"] == pytest.approx(3 * (100 - again["time_us"]))


def test_calibrate_fits_a_chip_to_a_profile(path, tmp_path):
    slow = report("matmul", *"--m 32 --n 48 --k 64 --trans-b --timing-only --set launch_us=2.5".split())["time_us"]
    profile = path([task(time=f"{slow:.3f}", cube="N/A")[:-1]])
    cubesim("calibrate", profile, "--fit", "launch_us", "--out", tmp_path / "mine.textproto")
    assert abs(report("sweep", profile, "--chip", tmp_path / "mine.textproto")["rows"][0]["time_error"]) < 0.03


def test_the_limit_on_rows_is_on_distinct_products(path):
    assert "400 of the profile's 600 tasks" in cubesim("sweep", path(TASKS * 100), "--max-rows", 2).stdout
    assert "csv:6: there are more distinct products" in refusal("sweep", path(TASKS), "--max-rows", 1)


def test_the_example_fits_its_chip():
    sweep = report("sweep", EXAMPLES / "models" / "kernel_details.csv", "--timing-only", "--chip", "910b3")
    assert sweep["summary"]["profile"]["fits_chip"] and sweep["summary"]["warnings"] == []


@needs_shared
@pytest.mark.parametrize("name, products, tasks, cores, clock", [
    ("kernel_details_bf16", 4, 20, 20, 1650), ("kernel_details_f32", 9, 9, 24, 1800), ("op_summary", 1, 20, 16, 1800),
])
def test_real_profiles(path, name, products, tasks, cores, clock):
    real = SHARED / "silicon" / "profiles" / f"{name}.csv"
    sweep = report("sweep", real, "--timing-only", "--vary", "chip=910b2")
    profile = sweep["summary"]["profile"]
    assert (sweep["summary"]["ok"], profile["product_tasks"], profile["cores"], profile["clock_mhz"]) == (
        products, tasks, cores, clock)
    rows = list(csv.reader(real.read_text().splitlines()))
    for save in SPREADSHEETS.values():
        again = report("sweep", path(save(rows)), "--timing-only", "--vary", "chip=910b2", "--shard", f"0/{products}")
        assert (again["summary"]["profile"], again["rows"][0]) == (profile, sweep["rows"][0])
