import csv
import json
import re

import pytest
from browser import ATTACK, browser, rendered
from command import EXAMPLES, ROOT, cubesim, report

PROBLEM = "matmul --m 512 --n 512 --k 512 --tile-m 128 --tile-n 128 --tile-k 64,128 --timing-only".split()


def test_the_page_shows_costs_and_findings_in_each_file_of_cxx(tmp_path):
    kernels = EXAMPLES.parent / "tests" / "end_to_end" / "cxx" / "kernels.cpp"
    cubesim("run", kernels, "--kernel", "racy", "--html", tmp_path / "p.html", status=1)
    body = rendered(tmp_path / "p.html")
    assert re.search(r'<tr id="file0-line\d+"[^>]*><td>\d+</td>.{0,20}vector_mte2.{0,400}issue\("load"', body)
    links = re.findall(r'href="#(file\d-line\d+)"', body)
    assert {link[:5] for link in links} == {"file0", "file1"} and all(f'id="{link}"' in body for link in links)
    assert "copy&lt;&lt;&lt;block_dim" in body and "undefined" not in body and "NaN" not in body


def test_the_page_shows_every_section_and_keeps_text_as_text(tmp_path):
    (tmp_path / "k.tile").write_text((EXAMPLES / "broken" / "no_flag_back.tile").read_text() + f"# {ATTACK}\n")
    cubesim("run", tmp_path / "k.tile", "--html", tmp_path / "p.html", status=1)
    assert not re.search(r"(src|href)=\"http", (tmp_path / "p.html").read_text())
    body = rendered(tmp_path / "p.html")
    for part in ("Memory tiers", "Roofline", "Critical path", "WAR race in L1", "&lt;img src=x&gt;"):
        assert part in body
    assert "tried these edits" in body and "line 18</a>, add: <code>set_flag mte1 -&gt; mte2, 0</code>" in body
    assert "<img" not in body and "NaN" not in body


def test_a_chains_page_has_the_totals_and_each_launch(tmp_path):
    launches = [{"program": str(EXAMPLES / "tiny.tile"), "name": ATTACK},
                {"program": str(EXAMPLES / "broken" / "no_flag_back.tile")}]
    (tmp_path / "c.yaml").write_text(json.dumps({"launches": launches}))
    cubesim("run", tmp_path / "c.yaml", "--html", tmp_path / "p.html", status=1)
    totals, second = rendered(tmp_path / "p.html"), rendered(tmp_path / "p.html", query="?launch=2")
    assert 'href="?launch=2#line' in totals and "wait_flag" not in totals.split("<h2>Chain")[1]
    assert "Back to the totals" in second and "wait_flag" in second.split("<h2>Program")[1]
    for body in (totals, second):
        assert "WAR race in L1" in body and "<canvas" in body and "&lt;img src=x&gt;" in body
        assert "<img" not in body and "NaN" not in body and "undefined" not in body


def test_a_sweep_sorts_and_its_names_stay_text(tmp_path):
    (tmp_path / "w.csv").write_text(f"name,m,n,k\n{ATTACK},512,512,512\n=1+1,8,8,8\n")
    cubesim("sweep", tmp_path / "w.csv", "--html", tmp_path / "p.html", "--csv", tmp_path / "t.csv")
    with open(tmp_path / "t.csv") as table:
        assert [row["name"] for row in csv.DictReader(table)] == [ATTACK, "'=1+1"]
    page = browser().open(tmp_path / "p.html")
    page.click("th button", "µs")
    assert [row[0] for row in page.rows("tbody")[::2]] == ["=1+1", ATTACK]


def test_the_trace_has_every_instruction_with_arrows_and_counters(tmp_path):
    run = report(*PROBLEM, "--trace", tmp_path / "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    by_phase = {phase: [event for event in events if event["ph"] == phase] for phase in "XsfC"}
    mmads = [event for event in by_phase["X"] if event["name"] == "mmad"]
    assert len(mmads) == 4 * 4 * 8 and len({event["pid"] for event in mmads}) == 16
    assert mmads[0]["args"]["source"].startswith("mmad l0c")
    assert [event["id"] for event in by_phase["s"]] == [event["id"] for event in by_phase["f"]] != []
    hbm = sum(event["args"]["value"] for event in by_phase["C"] if event["name"] == "HBM GB/s")
    assert hbm * 1024 / 1.8 == pytest.approx(run["traffic"]["hbm_read"], rel=0.01)


@pytest.mark.parametrize("limit", ["--trace-cores 1", "--trace-window 0:2000", "--trace-limit 10"])
def test_a_trace_says_when_it_was_cut(tmp_path, limit):
    assert "cut" in report(*PROBLEM, "--trace", tmp_path / "t.json", *limit.split())["notes"][0]
    assert json.loads((tmp_path / "t.json").read_text())["otherData"]["cut"]


def test_the_vendor_profilers_files(tmp_path):
    cubesim(*PROBLEM, "--msprof", tmp_path / "new")
    tables = {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in (tmp_path / "new").iterdir()}
    assert set(tables) == {"PipeUtilization", "Memory", "MemoryL0", "L2Cache"}
    for rows in tables.values():
        assert len(rows) == 16 and list(rows[0])[:4] == ["block_id", "sub_block_id", "aic_time(us)", "aic_total_cycles"]
    assert float(tables["Memory"][0]["GM_to_L1_datas(KB)"]) == 2 * 128 * 512 * 2 / 1024
    seconds = float(tables["Memory"][0]["aic_time(us)"]) / 1e6
    assert float(tables["Memory"][0]["aic_main_mem_read_bw(GB/s)"]) * seconds == pytest.approx(2**18 / 2**30, rel=1e-4)
    assert float(tables["PipeUtilization"][0]["aic_mte3_ratio"]) == 0


def test_a_store_from_l1_shows_in_the_text_and_in_the_profilers_files(tmp_path):
    (tmp_path / "k.tile").write_text("""kernel k(a: f16[16, 16], c: f16[16, 16]) {
      load l1[0]:f16[16, 16] nd <- a[0, 0]
      set_flag mte2 -> mte3, 0
      wait_flag mte2 -> mte3, 0
      store c[0, 0] <- l1[0]:f16[16, 16] nd
    }""")
    text = cubesim("run", tmp_path / "k.tile", "--msprof", tmp_path).stdout
    assert re.search(r"^mte3 +[1-9]\d*% .* mte2 at line 4", text, re.MULTILINE)
    [pipes], [memory] = (csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines())
                         for name in ("PipeUtilization", "Memory"))
    assert float(pipes["aic_mte3_ratio"]) > 0 and float(memory["write_main_memory_datas(KB)"]) == 0.5
    for rate in ("aic_l1_read_bw(GB/s)", "aic_main_mem_write_bw(GB/s)"):
        assert float(memory[rate]) * 2**30 * float(memory["aic_time(us)"]) / 1e6 == pytest.approx(512, rel=1e-4)


MIXED = ["run", ROOT / "tests" / "programs" / "mixed" / "sums_to_ub.tile", "--blocks", 2]


def test_the_profilers_files_have_a_row_for_each_vector_core(tmp_path):
    cubesim(*MIXED, "--msprof", tmp_path)
    tables = {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in tmp_path.iterdir()}
    for rows in tables.values():
        assert [row["sub_block_id"] for row in rows] == ["cube0"] * 2 + ["vector0", "vector1"] * 2
    cube, vector = tables["PipeUtilization"][0], tables["PipeUtilization"][-1]
    assert cube["aiv_vec_ratio"] == vector["aic_cube_ratio"] == "" and 0 < float(vector["aiv_vec_ratio"]) < 1
    assert float(tables["Memory"][-1]["UB_to_GM_datas(KB)"]) == 16 * 16 * 4 / 1024
    ub = tables["MemoryUB"][-1]
    read = float(ub["aiv_ub_read_bw_vector(GB/s)"]) * 2**30 * float(ub["aiv_time(us)"]) / 1e6
    assert read == pytest.approx(2 * 16 * 16 * 4, rel=1e-4)


def test_the_report_the_trace_and_the_page_show_the_vector_cores(tmp_path):
    run = report(*MIXED, "--trace", tmp_path / "t.json", "--html", tmp_path / "p.html")
    assert run["vector_cores_used"] == 4 and run["vector_elements"] == 4 * 2 * 16 * 16
    assert run["traffic"]["ub_to_vector"] == run["traffic"]["vector_to_ub"] == 4 * 2 * 1024
    wait = run["pipes"]["vector"]["waits"][0]
    assert (wait["on_core"], wait["for_pipe"]) == ("cube", "fixpipe")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    starts, ends = ([event["pid"] for event in events if event["ph"] == phase] for phase in "sf")
    assert {(1, 2), (1, 3), (4, 5), (4, 6)} <= set(zip(starts, ends))
    body = rendered(tmp_path / "p.html")
    for part in ("Spread over the vector cores", "core 1 vector 1", "on 4 vector cores", "cube core's fixpipe",
                 ">8 KiB<"):
        assert part in body
    assert "NaN" not in body and "undefined" not in body.split("Program")[0]
