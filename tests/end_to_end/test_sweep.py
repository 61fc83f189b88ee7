import csv
import resource
import xml.etree.ElementTree as xml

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


@pytest.mark.parametrize("column, marked, plain", [
    ("batch", '"1,024"', "1024"), ("batch", '"2,560"', "2560"), ("batch", "1 024", "1024"), ("batch", "2.0", "2"),
    ("batch", '"2,4"', "2x4"), ("tile_m", "32.0", "32"), ("tile_k", '"16,1 024"', None), ("batch", "1.024", None),
    ("groups", '"16,1,024"', None), ("bias", "64.0", "64"), ("bias", "True", "64"), ("bias", "1", "64"),
    ("bias", "FALSE", ""), ("bias", "0.0", ""),
])
def test_numbers_and_switches_in_columns_that_take_shapes(tmp_path, column, marked, plain):
    text = f"m,n,k,{column}\n64,64,64,%s\n"
    if plain is None:
        assert marked.strip('"') in sweep(tmp_path, text % marked, status=2)["rows"][0]["error"]
    else:
        assert sweep(tmp_path, text % marked) == sweep(tmp_path, text % plain)


def test_text_that_is_not_utf8_is_refused_where_it_is_used(tmp_path):
    (tmp_path / "w.csv").write_bytes("name,m,n,k,note\ncafé,8,8,8\ntea,8,8,8,café\n".encode("latin-1"))
    bad, good = report("sweep", tmp_path / "w.csv", status=2)["rows"]
    assert "w.csv:2: the cell under 'name' is not UTF-8" in bad["error"] and good["status"] == "ok"


def test_a_cell_that_does_not_apply_gets_one_warning(tmp_path):
    (tmp_path / "w.csv").write_text("m,n,k,expect\n" + "8,8,8,out=c.npy\n" * 2)
    assert cubesim("sweep", tmp_path / "w.csv").stderr.count("the cell under 'expect' is ignored") == 1


def test_a_cell_for_cxx_is_named_only_beside_another_kind_of_program(tmp_path):
    (tmp_path / "w.csv").write_text("program,define\nk.cpp,N=1\nchain.yaml,N=1\nk.tile,N=1\n")
    told = cubesim("sweep", tmp_path / "w.csv", "--list").stderr
    assert "w.csv:4: warning: the cell under 'define' is ignored: it is for C++" in told


def test_blank_lines_and_long_cells_take_little_memory_and_keep_the_line_numbers(tmp_path):
    (tmp_path / "w.csv").write_text("m,n,k,note\n" + "\n" * 10**7 + "8,8,8,a" + " \u00a0" * 300_000 + "b\n")
    cap = 300 << 20
    rows = report("sweep", tmp_path / "w.csv", "--timing-only",
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)))["rows"]
    assert [row["name"] for row in rows] == [f"line {10**7 + 2}"]


@pytest.mark.parametrize("start, filler, end, message", [
    ("", "x", "", "this row is longer than the limit of 1 MiB"), ("", ",", "", "this row is longer"),
    ('"', "\n", '"', "this row is longer"), ('"', "\n", "", "a quote opens here and never closes"),
])
def test_a_row_has_a_limit_on_its_length(tmp_path, start, filler, end, message):
    (tmp_path / "w.csv").write_text("m,n,k,note\n8,8,8\n8,8,8," + start + filler * 2**20 + end + "\n")
    assert f"w.csv:3: {message}" in refusal("sweep", tmp_path / "w.csv")


def test_a_row_may_be_as_long_as_the_limit(tmp_path):
    assert sweep(tmp_path, "m,n,k,note\r\n" + "8,8,8,".ljust(2**20, "x") + "\r\n")["summary"]["ok"] == 1


def test_a_report_is_written_a_row_at_a_time(tmp_path):
    (tmp_path / "w.csv").write_text("m,n,k\n" + "16,16,16\n" * 4000)
    cap = 160 << 20
    rows = report("sweep", tmp_path / "w.csv", "--timing-only", "--threads", 2,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)))["rows"]
    assert [row["status"] for row in rows] == ["ok"] * 4000


def test_junit_is_well_formed_and_its_names_are_distinct(tmp_path):
    names = ["x", "x", "x #2", "x", "\ufffe", "\uffff", "a\x02b", "a b"]
    sweep(tmp_path, "name,m,n,k\n" + "".join(f"{name},8,8,8\n" for name in names), "--junit", tmp_path / "j.xml")
    assert [case.get("name") for case in xml.parse(tmp_path / "j.xml").iter("testcase")] == [
        "x", "x #3", "x #2", "x #4", "\ufffd", "\ufffd #2", "a b", "a b #2"]


def test_alternatives_have_no_total():
    command = ["sweep", EXAMPLES / "layers.csv", "--timing-only", "--limit", 2, "--vary"]
    assert "In all" in cubesim(*command, "cores=8").stdout
    assert "In all" not in cubesim(*command, "cores=8,16").stdout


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


def test_a_row_finds_its_sources_and_its_headers_beside_the_file(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "six.h").write_text("#define SIX 6\n")
    (tmp_path / "seven.cpp").write_text("int seven() { return 7; }\n")
    (tmp_path / "main.cpp").write_text('#include "six.h"\nint seven();\nint main() { return SIX * seven(); }\n')
    row, = sweep(tmp_path, "source,include,program\nseven.cpp,lib,main.cpp\n", status=1)["rows"]
    assert row["findings"][0]["message"] == "main returned 42."
