"""Other projects' viewers. tools/install_viewers.sh installs those that Debian lacks."""

import base64
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

from guest_image import CACHE
from support.host import TIMEOUT_S, require, unavailable, wait_until

NODE_MODULES = CACHE / "viewers" / "node_modules"


def _installed(path):
    if not path.exists():
        unavailable(f"{path} is not installed; ./dev test --slow does it")
    return path


def speedscope_page():
    return _installed(NODE_MODULES / "speedscope" / "dist" / "release" / "index.html")


def firefox_profiler_cli():
    return _installed(NODE_MODULES / ".bin" / "profiler-cli")


def inferno_flamegraph():
    return _installed(CACHE / "inferno-dev" / "bin" / "inferno-flamegraph")


def flamegraph_pl():
    return _installed(Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl"))


# The page's own "export" shows what it made of a file.
CATCH_EXPORT = """
    URL.createObjectURL = (blob) => (blob.text().then((text) => window.exported = text), "#");
    HTMLAnchorElement.prototype.click = () => {};
"""
CONTROL_KEY = 2
SESSION = ("--session", "test")


def open_in_speedscope(browser, path):
    """Each thread's name, and a Counter of its stacks, as speedscope's page has them."""
    script = path.with_name(path.name + ".js")
    contents = base64.b64encode(path.read_bytes()).decode()
    script.write_text(f"{CATCH_EXPORT} speedscope.loadFileFromBase64('{path.name}', '{contents}')")
    browser.call("Page.navigate", url="about:blank")
    wait_until(lambda: browser.evaluate("!document.title"), "the last page is gone")
    browser.call("Page.navigate", url=f"{speedscope_page().as_uri()}#localProfilePath={script}")

    def export():
        if browser.evaluate("document.title.endsWith(' - speedscope')"):
            browser.call("Input.dispatchKeyEvent", type="keyDown", key="s", modifiers=CONTROL_KEY)
            return browser.evaluate("window.exported")

    exported = json.loads(wait_until(export, "speedscope has opened the file"))
    names = [frame["name"] for frame in exported["shared"]["frames"]]
    return {profile["name"]: _replay(profile["events"], names) for profile in exported["profiles"]}


def _replay(events, names):
    stacks, stack, last = Counter(), [], 0
    for event in events:
        if stack and event["at"] > last:
            stacks[tuple(stack)] += event["at"] - last
        last = event["at"]
        stack = stack + [names[event["frame"]]] if event["type"] == "O" else stack[:-1]
    return stacks


class FirefoxProfiler:
    """The viewer's own loader and call tree, behind its makers' command line."""

    def __init__(self, folder):
        self._environment = os.environ | {"PROFILER_CLI_SESSION_DIR": str(folder / "sessions")}

    def _run(self, *arguments):
        return subprocess.run([require("node"), firefox_profiler_cli(), *arguments, *SESSION],
                              env=self._environment, capture_output=True, text=True,
                              timeout=TIMEOUT_S)

    def load(self, path):
        result = self._run("load", path)
        # It waits half a second for its daemon, which takes longer on a busy machine.
        if "still starting" in result.stderr:
            wait_until(lambda: self._run("status").returncode == 0, "the profile is loaded")
        else:
            assert result.returncode == 0, result.stderr

    def ask(self, *arguments):
        result = self._run(*arguments, "--json")
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)

    def close(self):
        self._run("stop")

    def threads(self):
        return self.ask("thread", "list", "--sort", "index")["threads"]

    def ask_each_thread(self, *arguments):
        """One at a time, because the viewer drops the weights of threads that it merges."""
        return [self.ask("thread", *arguments, "--thread", thread["threadHandle"])
                for thread in self.threads()]

    def functions(self):
        """Each function's self and total, over all threads."""
        own, total = Counter(), Counter()
        for answer in self.ask_each_thread("functions", "--limit", "0"):
            for row in answer["functions"]:
                own[row["name"]] += row["selfSamples"]
                total[row["name"]] += row["totalSamples"]
        return {name: (own[name], total[name]) for name in total}
