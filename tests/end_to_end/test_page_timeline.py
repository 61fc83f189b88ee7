"""The page's timeline, worked with the keys, the mouse and the wheel."""

import re

import pytest
from browser import CTRL, NARROW, SHIFT, WIDE, browser
from command import EXAMPLES, ROOT, report

K_LOOP = ["run", EXAMPLES / "k_loop.tile"]
MIXED = ["run", ROOT / "tests" / "programs" / "mixed" / "sums_to_ub.tile", "--blocks", 2]
RULER, ROW = 22, 22  # pixels
both_widths = pytest.mark.parametrize("width", [WIDE, NARROW])


@pytest.fixture
def show(tmp_path):
    """Runs a command, and gives its open page and its JSON."""
    def run(*command, width=WIDE, status=0):
        page = browser()
        figures = report(*command, "--html", tmp_path / "p.html", status=status)
        return page.open(tmp_path / "p.html", width), figures
    return run


def number(text):
    return int(text.replace(",", ""))


def extent(page):
    return [number(end) for end in re.findall(r"[\d,]+", page.text("#extent"))]


def span(page):
    first, last = extent(page)
    return last - first


def walk_to(page, words):
    """Steps along a row until the chosen item's sentence has these words."""
    for _ in range(30):
        if words in page.text("#chosen p"):
            return
        page.press("ArrowRight")
    pytest.fail(f"no item says '{words}'")


@both_widths
def test_the_keys_lead_from_a_wait_to_its_cause_and_on_to_its_line(show, width):
    page, _ = show(*K_LOOP, width=width)
    page.tab_to("#timeline")
    page.press("ArrowRight", "ArrowDown", "ArrowDown")
    walk_to(page, "waited")
    assert re.match("core 0 cube waited .* for mte1, at line 24 wait_flag mte1 -> cube", page.text("#chosen"))
    assert "held back by mte1, at line 20 move b0 <- b1" in page.text("#chosen")
    # In the first turn the pipes work one after another, so the causes are the program read backwards.
    lines = []
    for _ in range(5):
        page.press("Enter")
        lines.append(int(re.search(r"at line (\d+)", page.text("#chosen p"))[1]))
    assert lines == [20, 19, 17, 14, 13]
    page.press("Backspace", "l")
    page.settle()
    assert page.text("tr:focus").endswith("load b1 <- b[i, 0]")
    assert page.value("{const {top} = document.activeElement.getBoundingClientRect(); top > 0 && top < innerHeight}")


@both_widths
def test_the_mouse_finds_a_gap_and_leaves_no_caption_behind(show, width):
    page, _ = show(*K_LOOP, width=width)
    left, top, across, down = page.box("#timeline")
    # The fixpipe, in the fourth row, waits from the start until the last mmad, and then works.
    x, y = left + across / 2, top + RULER + 3.5 * ROW
    page.hover(x, y)
    assert re.match("core 0 fixpipe waited .* for cube, at line 29", page.text("#tip"))
    # By then mte2 has ended.
    page.hover(left + across - 3, top + RULER + ROW / 2)
    assert page.value("document.getElementById('tip').hidden")
    page.hover(x, y)
    page.hover(x, top - 60)
    assert page.value("document.getElementById('tip').hidden")

    page.click_at(x, y)
    page.click("#chosen button", "Go to the cause")
    assert re.match("core 0 cube worked .* line 25 mmad", page.text("#chosen"))
    page.click("#chosen a", "line 25")
    page.settle()
    assert "mmad sum" in page.text(".reached")
    left, top, across, down = page.box("#timeline")
    page.click_at(left + across - 3, top + RULER + ROW / 2)
    assert "core 0" not in page.text("#chosen")


@both_widths
def test_the_wheel_scrolls_the_page_and_with_ctrl_zooms_by_its_step(show, width):
    page, _ = show(*K_LOOP, width=width)
    whole = span(page)
    left, top, across, down = page.box("#timeline")
    x, y = left + across / 2, top + down / 2
    scrolled = page.value("scrollY")
    page.wheel(x, y, -20, CTRL)
    assert span(page) == pytest.approx(whole / 2**0.1, abs=2)
    page.wheel(x, y, -380, CTRL)
    assert span(page) == pytest.approx(whole / 4, abs=2) and page.value("scrollY") == scrolled

    start = extent(page)[0]
    page.drag(x, y, -40)
    dragged = extent(page)[0]
    page.wheel(x, y, -40, SHIFT)
    assert dragged > start and extent(page)[0] == pytest.approx(start, abs=1)

    page.press("+")
    assert span(page) == pytest.approx(whole / 8, abs=2)
    page.press("0")
    page.wheel(x, y, 100)
    page.value(f"new Promise(function poll(done) {{ scrollY > {scrolled} ? done() : setTimeout(poll, 10, done) }})")
    assert span(page) == whole


def test_a_wait_leads_to_another_core_and_the_keys_reach_every_core(show):
    page, _ = show(*MIXED)
    assert page.texts("#coverage") == []
    page.tab_to("#core")
    page.press("ArrowDown")
    page.tab_to("#timeline")
    for _ in range(12):
        page.press("ArrowDown")
        if page.text("#chosen").startswith("core 1 vector 1 vector"):
            break
    page.press(*["ArrowLeft"] * 8)
    walk_to(page, "for core 1 fixpipe")
    page.press("Enter")
    assert re.match(r"core 1 fixpipe worked .* fixpipe ub\[0\]", page.text("#chosen"))


def test_a_cxx_wait_names_its_file_and_line(show):
    source = EXAMPLES / "ascend_c" / "add_queues.asc"
    page, _ = show("run", source)
    page.tab_to("#timeline")
    page.press("ArrowRight", "ArrowDown")
    walk_to(page, "for mte2")
    page.press("Enter")
    line = int(re.search(r"add_queues.asc:(\d+)", page.text("#chosen p"))[1])
    assert "DataCopy" in source.read_text().splitlines()[line - 1]
    page.press("l")
    page.settle()
    assert page.text(".reached").startswith(f"{line}\t")


# As the report counts them: the cycles in which a result is still on its way are busy, and not waiting.
SPLIT = """unpackTracks(data.timeline, 0, Infinity).map(({id, items}) => {
    const split = {id, busy: 0, waiting: 0, late: 0};
    let counted = 0;
    for (const item of items.filter((item) => item.kind !== "idle")) {
      const end = item.done ?? item.end;
      split[item.kind === "work" ? "busy" : "waiting"] += Math.max(end - Math.max(item.start, counted), 0);
      counted = Math.max(counted, end);
      if (item.causeOn && !(item.cause.start <= item.end)) split.late++;
    }
    return split;
})"""


@pytest.mark.parametrize("command", [
    K_LOOP, MIXED, ["run", EXAMPLES / "two_layers.yaml", "--timing-only", "--l2", "warm"],
    "matmul --m 640 --n 768 --k 2048 --timing-only --unit-flag on".split(),
    ["run", EXAMPLES / "pto" / "flash_attention.pto", "--blocks", 2, "--arg", "S=256", "--timing-only"],
], ids=["one core", "mixed", "chain", "unit flag", "inferred order"])
def test_the_timeline_has_every_cycle_that_the_report_counts(show, command):
    page, run = show(*command)
    totals = {}
    for track in page.value(SPLIT):
        pipe = track["id"]["pipe"]
        key = f"vector_{pipe}" if "vector" in track["id"] and pipe != "vector" else pipe
        total = totals.setdefault(key, {"busy": 0, "waiting": 0})
        total["busy"] += track["busy"]
        total["waiting"] += track["waiting"]
        assert track["late"] == 0
    for key, pipe in run["pipes"].items():
        total = totals.get(key, {"busy": 0, "waiting": 0})
        assert total["waiting"] == pipe["waiting_cycles"], key
        assert total["busy"] == pipe["busy_cycles"] or key.endswith("scalar"), key


def test_a_large_run_has_a_small_page_that_says_how_to_see_the_other_cores(show, tmp_path):
    problem = "matmul --m 4096 --n 8192 --k 4096 --timing-only".split()
    page, run = show(*problem)
    assert (tmp_path / "p.html").stat().st_size < 4e6
    had = page.texts("#core option")[:-1]
    flags = page.text("#coverage code")
    assert had == [f"core {core}" for core in range(len(had))]
    assert flags == f"--trace-cores {len(had)}-{run['cores_used'] - 1}"
    page, _ = show(*problem, "--trace-cores", len(had))
    assert page.texts("#core option") == [f"core {len(had)}"] and "as --trace-cores asked" in page.text("#coverage")


def test_one_core_that_does_not_fit_is_cut_and_says_how_to_see_the_rest(show):
    long_loop = [*K_LOOP, "--arg", f"k={64 * 1000}", "--blocks", 30, "--cores", 1, "--timing-only"]
    page, run = show(*long_loop)
    flags = page.text("#coverage code")
    cut = int(re.fullmatch(rf"--trace-window (\d+):{run['cycles']}", flags)[1])
    assert extent(page)[1] == pytest.approx(cut, rel=1e-3)
    page, _ = show(*long_loop, *flags.split())
    assert "as --trace-window asked" in page.text("#coverage") and extent(page)[1] == run["cycles"]
