"""Follows a printed cure as a user would: from the text view, with no help from cubesim."""

import re

EDIT = re.compile(r"^    (?:(before|after) line (\d+), add|remove line (\d+)): +(.*)$", re.MULTILINE)


def printed_edits(output):
    """(action, line, text), with the actions named as in the JSON report."""
    return [(f"insert_{side}" if side else "remove", int(beside or removed), text)
            for side, beside, removed, text in EDIT.findall(output)]


def edited(text, edits):
    lines = []
    for number, line in enumerate(text.splitlines(), 1):
        def texts(action):
            return [edit[2] for edit in edits if edit[:2] == (action, number)]
        lines += texts("insert_before") + ([] if texts("remove") else [line]) + texts("insert_after")
    return "\n".join(lines) + "\n"


def without(text, deleted_lines):
    """Blanking a line keeps the numbers of the others, by which findings are compared."""
    return "".join("\n" if number in deleted_lines else line + "\n" for number, line in enumerate(text.splitlines(), 1))
