"""Headless Chromium, driven through its DevTools pipe with real mouse and key events."""

import base64
import json
import pathlib
import select
import subprocess

from servers import program

KEY_CODES = {"Tab": 9, "Enter": 13}


class Browser:
    """`requests` has each address that a page asked for, and `problems` its errors and console messages."""

    def __init__(self, profile):
        # Chromium reads descriptor 3 and writes to 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program("chromium"), "--headless",
             "--no-sandbox", "--disable-gpu", f"--user-data-dir={profile}", "--disable-background-networking",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self.unread, self.calls, self.session, self.has_loaded = b"", 0, {}, False
        self.requests, self.problems = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait(60)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        if method == "Network.requestWillBeSent" and not message["params"]["request"]["url"].startswith("data:"):
            self.requests.append(message["params"]["request"]["url"])
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(message["params"])
        self.has_loaded |= method == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, path, width=1280, height=900):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.requests, self.problems, self.has_loaded = [], [], False
        self.call("Page.navigate", url=pathlib.Path(path).resolve().as_uri())
        while not self.has_loaded:
            self.receive()

    def value(self, script):
        """Of an expression, once the page has handled what came before."""
        answer = self.call("Runtime.evaluate", awaitPromise=True, returnByValue=True, expression=f"""
            new Promise(done => requestAnimationFrame(() => setTimeout(done))).then(() => {script})""")
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        """Of the elements that can be seen."""
        return self.value(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter(each => each.checkVisibility()).map(each => each.innerText.replace(/\\s+/g, " ").trim())""")

    def click(self, selector, text=""):
        x, y = self.value(f"""{{
            const element = [...document.querySelectorAll({json.dumps(selector)})]
                .find(each => each.checkVisibility() && each.textContent == {json.dumps(text)});
            element.scrollIntoView({{block: "center", inline: "nearest"}});
            const box = element.getClientRects()[0];
            return [box.x + Math.min(box.width / 2, 20), box.y + box.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, code=key, windowsVirtualKeyCode=KEY_CODES[key],
                      text="\r" if (key, kind) == ("Enter", "keyDown") else "")

    def search(self, text):
        self.click("input")
        self.call("Input.insertText", text=text)

    def overflows(self):
        return self.value("document.documentElement.scrollWidth > document.documentElement.clientWidth")

    def screenshot(self, path):
        pathlib.Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
