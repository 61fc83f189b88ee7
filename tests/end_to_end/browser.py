"""Works a page in headless Chromium with real input events, through the DevTools protocol on a pipe."""

import atexit
import functools
import json
import os
import select
import shutil
import subprocess
import tempfile

import pytest

FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --disable-smooth-scrolling --remote-debugging-pipe").split()
WIDE, NARROW = 1280, 380
HEIGHT = 900
CTRL, SHIFT = 2, 8
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36,
             "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
PATIENCE_S = 60
# Markup that must stay text wherever a user can put it.
ATTACK = "</script><script>document.title='hit'</script><img src=x>"


class Browser:
    """One tab. An error in a page's script fails the test that met it."""

    def __init__(self, program):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = [*FLAGS, f"--user-data-dir={self.profile.name}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags, "about:blank"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""
        self.sent = 0
        self.events = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE_S)
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        assert message.get("method") != "Runtime.exceptionThrown", message["params"]
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in message, message
        return message["result"]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        self.value("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def await_load(self):
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.receive()
        requests = [event["params"]["request"]["url"] for event in self.events
                    if event["method"] == "Network.requestWillBeSent"]
        assert len(requests) == 1, "a page must be one file"
        self.events.clear()
        self.settle()

    def open(self, path, width=WIDE, theme="light", query=""):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=HEIGHT, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri() + query)
        self.await_load()
        return self

    # What a person sees

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map((found) => found.innerText)")

    def text(self, selector="main"):
        return self.texts(selector)[0]

    def section(self, title):
        """A selector for the section whose heading starts so."""
        titles = self.value("[...document.querySelectorAll('section')].map((s) => s.querySelector('h2')?.innerText)")
        position = next(i for i, heading in enumerate(titles) if (heading or "").startswith(title))
        return f"section:nth-of-type({position + 1})"

    def rows(self, selector):
        """The cells of each row of the tables in there, without the headings and without empty or hidden cells."""
        return self.value(f"""[...document.querySelectorAll({json.dumps(selector + " tr:has(td)")})].map((row) =>
            [...row.cells].filter((cell) => cell.offsetWidth).map((cell) => cell.innerText.trim()).filter(Boolean))""")

    def box(self, selector, label=""):
        """Scrolls to the first such element whose text starts with the label. Gives its left, top, width and height."""
        box = self.value(f"""{{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find((element) => element.textContent.startsWith({json.dumps(label)}));
            found.scrollIntoView({{block: "center", inline: "center"}});
            const {{left, top, width, height}} = found.getClientRects()[0];
            [left, top, width, height];
        }}""")
        self.settle()
        return box

    # What a person does

    def press(self, *keys, modifiers=0):
        for key in keys:
            event = {"key": key, "modifiers": modifiers, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = "\r" if key == "Enter" else key * (len(key) == 1)
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def tab_to(self, selector, label=""):
        reached = (f"document.activeElement.matches({json.dumps(selector)}) && "
                   f"document.activeElement.textContent.startsWith({json.dumps(label)})")
        for _ in range(100):
            self.press("Tab")
            if self.value(reached):
                return
        pytest.fail(f"the Tab key does not reach {selector} {label}")

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def hover(self, x, y):
        self.mouse("mouseMoved", x, y)
        self.settle()

    def drag(self, x, y, distance):
        self.mouse("mousePressed", x, y, button="left", clickCount=1)
        if distance:
            self.mouse("mouseMoved", x + distance, y, button="left", buttons=1)
        self.mouse("mouseReleased", x + distance, y, button="left", clickCount=1)

    def click_at(self, x, y):
        self.drag(x, y, 0)

    def click(self, selector, label=""):
        left, top, width, height = self.box(selector, label)
        self.click_at(left + width / 2, top + height / 2)

    def wheel(self, x, y, down, modifiers=0):
        self.mouse("mouseWheel", x, y, deltaX=0, deltaY=down, modifiers=modifiers)
        self.settle()


@functools.cache
def browser():
    """The tests share one, as it is slow to start."""
    started = Browser(shutil.which("chromium") or pytest.skip("Chromium is not installed"))
    atexit.register(started.close)
    return started


def rendered(path, query=""):
    """The markup that the page's scripts have built."""
    return browser().open(path, query=query).value("document.querySelector('main').outerHTML")
