"""Counts, the totals of each point, and the sweep's page."""

import csv
import re

import pytest
from browser import ATTACK, browser, rendered
from command import EXAMPLES, cubesim, report

COUNTED = 'name,m,n,k,Count\nsmall,16,16,16,"1,000"\nlarge,256,256,256,3.0\nonce,32,32,32,\nnever,64,64,64,0\n'
VARY = ["--timing-only", "--vary", "cores=1,4", "--vary", "chip=910b2,950pr"]


@pytest.fixture
def path(tmp_path):
    def write(text):
        (tmp_path / "w.csv").write_text(text)
        return tmp_path / "w.csv"
    return write


def test_a_row_counts_as_often_as_its_column_says(path):
    sweep = report("sweep", path(COUNTED))
    small, large, once, _ = rows = sweep["rows"]
    assert [row["count"] for row in rows] == [1000, 3, 1, 0]
    assert sweep["summary"]["flops"] == 2 * (1000 * 16**3 + 3 * 256**3 + 32**3)
    total = 1000 * small["time_us"] + 3 * large["time_us"] + once["time_us"]
    assert sweep["summary"]["time_us"] == pytest.approx(total)


@pytest.mark.parametrize("cell", ["-1", "2.5", "many", "nan", "1e13", "1.024", "024"])
def test_a_bad_count_spoils_only_its_row(path, cell):
    bad, good = report("sweep", path(f"m,n,k,count\n8,8,8,{cell}\n8,8,8,2\n"), status=2)["rows"]
    assert f"w.csv:2: count is '{cell}'" in bad["error"] and good["status"] == "ok"


def test_each_point_totals_as_a_sweep_of_it_alone_does(path, tmp_path):
    sweep = report("sweep", path(COUNTED), *VARY, "--csv", tmp_path / "t.csv")
    text = cubesim("sweep", path(COUNTED), *VARY).stdout
    with open(tmp_path / "t.csv") as file:
        table = list(csv.DictReader(file))
    points = sweep["summary"]["points"]
    assert len(points) == 4 and len(table) == 16 and sweep["rows"][1]["point"] == {"cores": 1, "chip": "950pr"}
    for point in points:
        cores, chip = point["values"]["cores"], point["values"]["chip"]
        alone = report("sweep", path(COUNTED), "--timing-only", "--chip", chip, "--set", f"cores={cores}")["summary"]
        assert all(point[key] == alone[key] for key in ("rows", "ok", "cycles", "time_us", "flops", "traffic"))
        assert re.search(rf"^ +{cores} +{chip} +{alone['time_us']:.2f} ", text, re.MULTILINE)
        own = [row for row in table if (row["cores"], row["varied_chip"]) == (str(cores), chip)]
        assert {float(row["point_total_us"]) for row in own} == {alone["time_us"]}
        assert sum(float(row["total_us"]) for row in own) == pytest.approx(alone["time_us"])


def test_a_value_that_is_given_twice_counts_once(path):
    once = report("sweep", path(COUNTED), "--timing-only", "--vary", "cores=1,4")
    assert report("sweep", path(COUNTED), "--timing-only", "--vary", "cores=1,1", "--vary", "cores=4") == once


def test_a_total_that_lacks_a_row_says_so(path):
    text = cubesim("sweep", path("m,n,k,dtype\n8,8,8,f16\n8,8,8,e4m3\n"), *VARY[:1], *VARY[3:], status=2).stdout
    assert re.search("910b2 .* only 1 of its 2 rows are ok", text) and text.count("only 1 of") == 1


def test_identical_rows_run_once_and_keep_their_own_labels(path, tmp_path):
    # Standard input can be read only once.
    (tmp_path / "in.tile").symlink_to("/dev/stdin")
    text = "name,program,count,measured_us\na,in.tile,2,1\nb,in.tile,3,4\nc,in.tile,,\n"
    a, b, c = report("sweep", path(text), "--threads", 1, cwd=tmp_path,
                     input=(EXAMPLES / "tiny.tile").read_text())["rows"]
    assert [(row["name"], row["count"], row["cycles"]) for row in (b, c)] == [
        ("b", 3, a["cycles"]), ("c", 1, a["cycles"])]
    assert b["time_error"] == pytest.approx(a["time_us"] / 4 - 1) and "time_error" not in c
    first, second = report("sweep", path("m,n,k\n8,8,x\n8,8,x\n"), status=2)["rows"]
    assert "w.csv:2: " in first["error"] and "w.csv:3: " in second["error"]


def test_the_page_sorts_errors_by_size_and_shows_each_reason(path, tmp_path):
    time = report("matmul", "--m", 8, "--n", 8, "--k", 8)["time_us"]
    lines = [f"{name},8,8,8,{time / factor}\n" for name, factor in [("close", 1.1), ("under", 0.5), ("over", 1.3)]]
    workload = path("name,m,n,k,measured_us\nunknown,8,8,8\n" + "".join(lines))
    sweep = report("sweep", workload, "--html", tmp_path / "p.html")
    page = browser().open(tmp_path / "p.html")
    page.tab_to("th button", "error")
    page.press("Enter")
    assert [row[0] for row in page.rows("tbody")[::2]] == ["under", "over", "close", "unknown"]
    page.click("th button", "error")
    assert [row[0] for row in page.rows("tbody")[::2]] == ["close", "over", "under", "unknown"]
    assert page.text("tbody").count(sweep["rows"][0]["verdict"]) == 4


def test_the_page_has_the_totals_and_a_line_for_each_row(path, tmp_path):
    workload = path(COUNTED.replace("once", ATTACK).replace("never", "small"))
    sweep = report("sweep", workload, "--timing-only", "--vary", "cores=4,1,2", "--html", tmp_path / "p.html")
    body = rendered(tmp_path / "p.html")
    totals = re.findall("<b>([\\d,.]+)</b>", body.split("Totals")[1].split("Time against cores")[0])
    assert [float(total.replace(",", "")) for total in totals] == pytest.approx(
        [point["time_us"] for point in sweep["summary"]["points"]], rel=1e-3)
    assert body.count("<polyline") == 4 and "<img" not in body and "NaN" not in body
    line = re.search('points="([^"]*)"[^>]*><title>large<', body)[1]
    (x1, y1), (x2, y2), (x4, y4) = (map(float, corner.split(",")) for corner in line.split())
    assert x2 - x1 == pytest.approx(x4 - x2) and y1 < y2 <= y4


def test_the_page_says_where_it_is_cut_short(path, tmp_path):
    cubesim("sweep", path("m,n,k\n" + "8,8,8\n" * 300), "--vary", "cores=1,2", "--html", tmp_path / "p.html")
    body = rendered(tmp_path / "p.html")
    assert "the 10 of 300 lines" in body and "the first 500 of 600 rows" in body and body.count("reason") == 500
    page = browser()
    page.click(page.section("Rows") + " button", "Show all")
    assert "the first 500" not in page.text() and len(page.texts(".reason")) == 600


def test_a_profiles_page_has_its_warnings_gains_and_skipped_tasks(tmp_path):
    sweep = report("sweep", EXAMPLES / "models" / "kernel_details.csv", "--timing-only", "--html", tmp_path / "p.html")
    body = rendered(tmp_path / "p.html")
    schedule = sweep["summary"]["profile"]["gains"][0]["schedule"]
    for part in ("--chip 910b3", "61.0%", "hcom_allReduce_", "(45%)", schedule):
        assert part in body
    assert "NaN" not in body and "undefined" not in body
