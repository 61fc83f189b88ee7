import csv

import pytest
from command import EXAMPLES, SHARED, cubesim, needs_shared, refusal, report

CLEAN = 'name,m,n,k,tile_k,measured_us\nfirst,1024,32,64,"32,64",2.5\nsecond,8,16,32,,\n'


def sweep(tmp_path, text, *flags, status=0):
    path = tmp_path / "my wörk.csv"
    path.write_bytes(text.encode())
    return report("sweep", path, "--timing-only", *flags, status=status)


@pytest.mark.parametrize("text", [
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r"),
    "Layers, June\n\n" + CLEAN.replace("\n", "\n,,,\n"),
    "sep=;\nName;M;N;K;Tile K;Measured_US\nfirst;1 024;32;64;32,64;2,5\nsecond;8;16;32;;",
    "Layer Name\tm\tn\tk\ttile-k\tmeasured_us\nfirst\t1024.0\t32\t64\t32,64\t2.5\nsecond\t8\t16\t32\n",
    'name , m , n , k , tile_k , measured_us,\n"first", "1,024", 32, 64, "32, 64", 2.5,\n second , 8, 16, 32,\n',
])
def test_files_as_people_save_them(tmp_path, text):
    assert sweep(tmp_path, text) == sweep(tmp_path, CLEAN)


@pytest.mark.parametrize("row, message", [
    ("x,1,024,32,64", "thousands comma"), ("x,16,384,32,64", "more cells than the header"),
    ("x,1.024,32,64", "thousands mark"), ("x,many,32,64", "--m is 'many'"),
])
def test_a_bad_row_names_its_line_and_spoils_no_other(tmp_path, row, message):
    rows = sweep(tmp_path, f"name,m,n,k\n{row}\ngood,8,8,8\n", status=2)["rows"]
    assert "csv:2: " in rows[0]["error"] and message in rows[0]["error"] and rows[1]["status"] == "ok"


def test_switches_as_pandas_writes_them(tmp_path):
    text = "m,n,k,trans_b\n64,32,512,1{0}\n64,32,512,0{0}\n"
    assert sweep(tmp_path, text.format(".0")) == sweep(tmp_path, text.format(""))


def test_a_convolution_list_is_not_misread(tmp_path):
    (tmp_path / "c.csv").write_text("Layer name, IFMAP Height, IFMAP Width, Filter Height\nconv,224,224,3\n")
    assert "convolution list" in refusal("sweep", tmp_path / "c.csv")


def test_errors_against_measurements(tmp_path):
    time = sweep(tmp_path, "m,n,k\n8,8,8\n")["rows"][0]["time_us"]
    rows = "".join(f"8,8,8,{time / factor}\n" for factor in (1.1, 0.8, 1.6))
    summary = sweep(tmp_path, "m,n,k,measured_us\n" + rows)["summary"]
    assert [summary[f"{kind}_abs_error"] for kind in ("mean", "median", "worst")] == pytest.approx([0.3, 0.2, 0.6])


def test_shards_cover_the_rows_crossed_with_chip_values(tmp_path):
    flags = ["--vary", "cores=2,4", "--vary", "chip=910b2,950pr"]
    whole = sweep(tmp_path, CLEAN, *flags)["rows"]
    assert (len(whole), whole[3]["chip"], whole[3]["chip_cores"]) == (8, "950pr", 4)
    for shard in range(3):
        assert sweep(tmp_path, CLEAN, *flags, "--shard", f"{shard}/3", "--threads", 1)["rows"] == whole[shard::3]


def test_the_table_has_a_row_for_each(tmp_path):
    cubesim("sweep", EXAMPLES / "layers.csv", "--timing-only", "--filter", "^(decode|quant)", "--csv", tmp_path / "t")
    with open(tmp_path / "t") as table:
        assert [(row["name"], row["flops"]) for row in csv.DictReader(table)] == [
            ("decode", str(2 * 8 * 4096 * 1024)), ("quantised", str(2 * 256 * 1024 * 1024))]


@needs_shared
def test_pypto_cases():
    assert report("sweep", SHARED / "cases" / "pypto_cases.csv", "--strict")["summary"]["ok"] == 71


@needs_shared
def test_scale_sim_lists():
    counts = {"gnmt": 17, "gpt2": 6, "modse_full": 23, "sparsity_gemm": 2, "astra_example_customized": 7}
    for name, count in counts.items():
        path = SHARED / "cases" / "topologies" / f"{name}.csv"
        assert report("sweep", path, "--timing-only")["summary"]["ok"] == count


@needs_shared
def test_the_start_of_each_tensile_file():
    for path in sorted((SHARED / "cases" / "tensile").glob("*.yaml")):
        large = path.stem in ("f32_gsu", "fp16_gradient_activation", "fp16_use_e")
        cubesim("sweep", path, "--chip", "generic", "--limit", 1, "--strict", *["--timing-only"] * large)
