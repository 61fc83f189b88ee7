"""The commands in the README and the manual run, in order, from a copy of the examples, and print what is quoted."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command import BINARY, EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_commands(page, tmp_path):
    """A page's `sh` blocks share one shell. In an `output` block, `...` stands for any part of a line."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    environment = {
        **os.environ,
        "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "build" / "python"),
    }
    scripts = [["bash", "-exc", "".join(blocks(page, "sh"))]]
    scripts += [[sys.executable, "-c", block] for block in blocks(page, "python")]
    printed = ""
    for script in scripts:
        done = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        printed += done.stdout
    for line in "".join(blocks(page, "output")).splitlines():
        assert re.search(".*".join(re.escape(part.strip()) for part in line.split("...")), printed), line


@each_page
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
