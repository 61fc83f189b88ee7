"""Each kind of page, as a person reads it, against the JSON of the same run."""

import json
import re
from pathlib import Path

import pytest
from browser import ATTACK, NARROW, WIDE, browser
from command import EXAMPLES, cubesim, refusal, report

K_LOOP = (EXAMPLES / "k_loop.tile").read_text()
SUITE = f"""
cases:
  - {{name: sound, program: k.tile, expect: {{c: "matmul(a, b)"}}, budget: {{cycles: 99999}}}}
  - {{name: known hang, program: hang.tile, findings: deadlock}}
  - {{name: too slow, program: k.tile, budget: {{cycles: 10, pipes.cube.busy_ratio: 0.001}}}}
  - {{name: "{ATTACK}", program: absent.tile}}
"""
# Each page's command and exit status. The output overflows an L2 of 1 MiB, so HBM is written too.
COMMANDS = {
    "run": ("matmul --m 1000 --n 1024 --k 256 --activation gelu --set l2_mib=1 --timing-only", 0),
    "slow": ("matmul --m 1000 --n 1024 --k 256 --tile-m 64 --tile-n 64 --buffers 1 --timing-only", 0),
    "tried": (f"run {EXAMPLES / 'slow_gemm.tile'} --what-if --trace-cores 0", 0),
    "wrong": ("run k.tile --expect c=matmul(b,a) --arg k=64", 1),
    "hang": ("run hang.tile", 1),
    "chain": (f"run {EXAMPLES / 'two_layers.yaml'} --timing-only", 0),
    "sweep": ("sweep w.csv --timing-only --vary cores=1,2,4", 0),
    "suite": ("check suite.yaml", 2),
}
both_widths = pytest.mark.parametrize("width", [WIDE, NARROW])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has NAME.html and NAME.json for each command, and diff.html."""
    browser()
    made = tmp_path_factory.mktemp("pages")
    (made / "k.tile").write_text(K_LOOP)
    (made / "hang.tile").write_text(K_LOOP.replace("set_flag cube -> mte1, 0    # and so does L0", ""))
    (made / "w.csv").write_text("name,m,n,k,measured_us\nsmall,64,64,64,3\nlarge,512,512,512,20\n")
    (made / "suite.yaml").write_text(SUITE)
    for name, (command, status) in COMMANDS.items():
        cubesim(*command.split(), "--html", f"{name}.html", "--json", f"{name}.json", status=status, cwd=made)
    cubesim("diff", "slow.json", "run.json", "--html", "diff.html", cwd=made)
    return made


def opened(folder, name, width=WIDE):
    return browser().open(folder / f"{name}.html", width), json.loads((folder / f"{name}.json").read_text())


def number(text):
    return float(re.match(r"[-+]?[\d,.]+", text)[0].replace(",", ""))


def shows(text, value):
    """Whether the text is the value, to the digits that it has. Per cent and sizes are understood."""
    unit = {"%": 0.01, "KiB": 2**10, "MiB": 2**20}.get(re.sub(r"^[-+\d,. ]+", "", text), 1)
    decimals = len(re.match(r"[-+]?[\d,]+\.?(\d*)", text)[1])
    return abs(number(text) - value / unit) <= 0.5001 * 10**-decimals


SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("main *")]
    .filter((element) => element.textContent && element.getClientRects().length > 0)
    .map((element) => {
      const {a, b} = element.getScreenCTM?.() ?? {a: 1, b: 0};
      return parseFloat(getComputedStyle(element).fontSize) * Math.hypot(a, b);
    }))"""


@both_widths
@pytest.mark.parametrize("name", ["run", "tried", "hang", "chain", "sweep", "suite", "diff"])
def test_every_page_fits_its_screen_and_can_be_read(folder, name, width):
    page = browser().open(folder / f"{name}.html", width)
    assert page.value("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    assert page.value(SMALLEST_TEXT) >= 11
    assert not re.search(r"NaN|undefined|Infinity|\[object", page.value("document.querySelector('main').outerHTML"))
    assert page.texts("img") == []


# The colour of each piece of text, and that of the nearest ground behind it.
COLOURS = """[...document.querySelectorAll("main *")].filter((element) => element.innerText || element.matches("text"))
    .map((element) => {
      let ground = element;
      while (getComputedStyle(ground).backgroundColor === "rgba(0, 0, 0, 0)") ground = ground.parentElement;
      const style = getComputedStyle(element);
      return [element.matches("text") ? style.fill : style.color, getComputedStyle(ground).backgroundColor];
    })"""


def luminance(colour):
    """As WCAG 2 defines it."""
    levels = [int(level) / 255 for level in re.findall(r"\d+", colour)[:3]]
    linear = [level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4 for level in levels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_page_follows_the_theme_and_its_text_stands_out(folder, theme):
    for name in ("run", "hang", "suite"):
        page = browser().open(folder / f"{name}.html", theme=theme)
        assert (luminance(page.value("getComputedStyle(document.body).backgroundColor")) < 0.1) == (theme == "dark")
        for pair in set(map(tuple, page.value(COLOURS))):
            darker, lighter = sorted(map(luminance, pair))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


@both_widths
def test_a_runs_figures_are_those_of_its_json(folder, width):
    page, run = opened(folder, "run", width)
    time, time_range, cycles, tflops = page.texts(".figures b")[:4]
    assert shows(time, run["time_us"]) and shows(cycles, run["cycles"]) and shows(tflops, run["tflops"])
    assert all(map(shows, time_range.split(" to "), run["time_range_us"]))
    pipes = page.rows(page.section("Pipes"))
    assert {row[0] for row in pipes} == set(run["pipes"])
    for name, busy, *_ in pipes:
        assert shows(busy, run["pipes"][name]["busy_ratio"])
    # The lines of a pipe add up to the pipe.
    mmads = [row for row in page.rows(".listing") if row[-1].startswith("mmad")]
    shares = [number(next(cell for cell in row if cell.endswith("%"))) for row in mmads]
    assert sum(shares) == pytest.approx(100 * run["pipes"]["cube"]["busy_ratio"], abs=0.05 * len(shares))


def test_each_direction_has_its_own_arrow_and_l2_has_its_load(folder):
    page, run = opened(folder, "run")
    tiers = page.section("Memory tiers")
    texts = f"[...document.querySelectorAll('{tiers} %s')].map((found) => found.textContent)"
    arrows = [label.split(" · ")[0] for label in page.value(texts % "svg > text")]
    keys = "hbm_read hbm_write gm_to_l1 l1_to_l0a l1_to_l0b l0c_to_gm gm_to_ub ub_to_gm ub_to_vector vector_to_ub"
    assert len(arrows) == len(keys.split())
    for arrow, key in zip(arrows, keys.split()):
        assert shows(arrow, run["traffic"][key]), key
    boxes = page.value(texts % ".tier text")
    l2 = next(path for path in run["paths"] if path["name"] == "l2")
    assert all(map(shows, boxes[boxes.index("L2") + 1].split(" · "), [l2["bytes"], l2["gbps"] / l2["peak_gbps"]]))
    assert shows(boxes[boxes.index("cube") + 1].split()[0], run["pipes"]["cube"]["busy_ratio"])


def test_a_narrow_screen_has_the_paths_as_a_table(folder):
    page, run = opened(folder, "run", NARROW)
    paths = {row[0]: row[1] for row in page.rows(page.section("Memory tiers"))}
    for name, key in {"HBM to L2": "hbm_read", "L2 to HBM": "hbm_write", "L2 itself, read": "l2_read",
                      "L2 to UB": "gm_to_ub", "UB to L2": "ub_to_gm", "L1 to L0B": "l1_to_l0b"}.items():
        assert shows(paths[name], run["traffic"][key])


def test_a_list_that_is_cut_short_says_so_and_the_keys_show_the_rest(folder):
    page, run = opened(folder, "run")
    section = page.section("Critical path")
    assert f"the first 6 of {len(run['critical_path'])}" in page.text(section)
    page.tab_to(f"{section} button")
    page.press("Enter")
    assert [number(row[1]) for row in page.rows(section)] == [step["cycles"] for step in run["critical_path"]]


def test_a_long_program_is_folded_and_a_link_opens_the_fold(tmp_path):
    (tmp_path / "k.tile").write_text("# a remark\n" * 1000 + K_LOOP)
    cubesim("run", tmp_path / "k.tile", "--html", tmp_path / "p.html")
    page = browser().open(tmp_path / "p.html", query="#line500")
    assert page.text(".reached").startswith("500\t") and "Lines 1 to 491 are left out" in page.text(".fold")
    page.click(".fold button")
    assert [row[0] for row in page.rows(".listing")[:500]] == [str(line) for line in range(1, 501)]


@both_widths
def test_trials_are_listed_with_their_gains_by_who_could_make_them(folder, width):
    page, run = opened(folder, "tried", width)
    assert page.texts(".trials h3") == ["What you can change", "Needless waits", "What only another chip could"]
    assert shows(page.texts(".figures b")[4], run["yardstick_us"])
    users, waits, chips = (page.rows(f".trials:nth-of-type({position})") for position in (1, 2, 3))
    advice = [wait["advice"] for wait in run["needless_waits"]]
    assert [row[0] for row in waits] == advice
    for rows, who in ((users, "user"), (chips, "chip")):
        trials = [trial for trial in run["what_if"] if trial["changed_by"] == who and trial["change"] not in advice]
        assert len(rows) == len(trials) > 0
        for (change, time, gain), trial in zip(rows, trials):
            assert change.startswith(trial["change"]) and change.endswith(trial.get("flags", ""))
            assert shows(time, trial["time_us"]) and gain.startswith("at most") == trial.get("is_bound", False)
            assert shows(gain.split()[-1], 1 - trial["time_us"] / run["time_us"])
    page.click(".trials:nth-of-type(2) a")
    page.settle()
    reached = page.text(".reached")
    assert reached.split()[0] == str(run["needless_waits"][0]["line"]) and reached.endswith("barrier all")


def test_a_wrong_kernel_leads_with_its_fault_and_gets_no_advice(folder):
    page, run = opened(folder, "wrong")
    assert run["verification"]["first_mismatch"] in page.text("h1 + * + .finding")
    assert run["verdict"][:30] not in page.text() and page.text("h2") == "Program"


@both_widths
def test_a_hang_is_marked_at_its_cause(folder, width):
    # L0 never becomes free, so mte1 stops on line 18. The pipes that wait for it stop before and after that line.
    page, run = opened(folder, "hang", width)
    finding = run["findings"][0]
    assert finding["lines"][0] < finding["lines"][finding["root_place"]] == 18 < finding["lines"][-1]
    assert [text.split()[0] for text in page.texts(".blamed")] == ["18"] and "TFLOPS" not in page.text()
    page.tab_to(".finding a")
    page.press("Enter")
    page.settle()
    assert page.text("tr:focus").endswith("wait_flag cube -> mte1, 0")


def test_a_chain_lists_its_launches_and_each_opens(folder):
    page, chain = opened(folder, "chain")
    rows = page.rows(page.section("Launches"))
    assert [row[0] for row in rows] == ["launch 1 (up)", "launch 2 (down)"]
    assert all(shows(row[2], launch["time_us"]) for row, launch in zip(rows, chain["launches"]))
    page.click("a", "launch 2")
    page.await_load()
    second = chain["launches"][1]
    first, last = map(number, re.findall(r"[\d,]+", page.text("#extent")))
    assert shows(page.text(".figures b"), second["time_us"])
    assert second["start_cycle"] <= first < last == second["start_cycle"] + second["cycles"]


@both_widths
def test_a_suite_says_why_each_case_passed_or_failed(folder, width):
    page, suite = opened(folder, "suite", width)
    sound, _, slow, _ = suite["rows"]
    assert page.texts(".case summary b") == ["too slow", ATTACK, "sound", "known hang"]
    why = page.texts(".why")
    assert "over the budget of 10" in why[0] and "absent.tile" in why[1]
    assert why[2] == "Passed: no hazards; 4,096 values match; within 1 budget."
    assert "the findings that it should (deadlock)" in why[3] and "hang.tile:18" in page.text(".finding.expected")
    demands = [row[-3:] for row in page.rows(".case")]
    assert demands[0] == ["cycles at most 10", f"{slow['cycles']:,}", "missed"]
    assert demands[1][::2] == ["pipes.cube.busy_ratio at least 0.001", "met"]
    assert shows(demands[1][1], slow["pipes"]["cube"]["busy_ratio"])
    assert demands[2:] == [["c=matmul(a, b)", "4,096 values match", "met"],
                           ["cycles at most 99,999", f"{sound['cycles']:,}", "met"], ["deadlock", "given", "met"]]
    page.tab_to("summary")
    page.press("Enter")
    assert "missed" not in page.text()


def test_a_suite_lists_what_its_baseline_asks(tmp_path):
    (tmp_path / "k.tile").write_text(K_LOOP)
    (tmp_path / "s.yaml").write_text("baseline: b.json\ntolerance: 50%\ncases: [{program: k.tile}]")
    before = report("check", "s.yaml", "--update-baseline", cwd=tmp_path)["rows"][0]
    (tmp_path / "k.tile").write_text(K_LOOP.replace("192", "128"))
    after = report("check", "s.yaml", cwd=tmp_path, status=1)["rows"][0]
    demands = {demand["name"]: demand for demand in after["demands"]}
    assert (demands["cycles"]["max"], demands["cycles"]["value"]) == (1.5 * before["cycles"], after["cycles"])
    assert (demands["flops"]["min"], demands["flops"]["value"]) == (2 * 64 * 64 * 192, 2 * 64 * 64 * 128)
    assert {name for name, demand in demands.items() if not demand["met"]} == {"flops", "the same values of 'c'"}


@both_widths
def test_a_diff_shows_both_sides_and_filters_its_figures(folder, width):
    before, after = (json.loads((folder / f"{name}.json").read_text()) for name in ("slow", "run"))
    page = browser().open(folder / "diff.html", width)
    times = [before["time_us"], after["time_us"], after["time_us"] / before["time_us"] - 1]
    assert list(map(shows, page.texts(".figures b"), times)) == [True] * 3
    assert before["verdict"] in page.text(page.section("Before"))
    page.tab_to("input")
    page.press(*"c.gm_to_l1")
    (key, old, new, _), = page.rows(page.section("Figures"))
    assert (key, number(old), number(new)) == ("traffic.gm_to_l1", *(r["traffic"]["gm_to_l1"] for r in (before, after)))


def test_a_diff_takes_any_values_and_keeps_its_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a").write_text(json.dumps({"status": [1], "time_us": "soon", ATTACK: 0, "pipes": {"x": {"busy_ratio": "a"}}}))
    Path("b").write_text(json.dumps({"status": ATTACK, "time_us": 2, ATTACK: 3, "verdict": True}))
    assert "which is a report to compare" in refusal("diff", "a", "b", "--html", "b")
    cubesim("diff", "a", "b", "--html", "p.html")
    page = browser().open(tmp_path / "p.html")
    assert [ATTACK, "0", "3"] in page.rows("main") and "before: soon" in page.text() and page.texts("img") == []
