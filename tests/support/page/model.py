"""Asks a page's model directly, without the panes that draw its answers."""

import json
import subprocess

from support.host import REPOSITORY, require

STATE = {
    "measure": 0, "rangeNs": None, "processes": [], "threads": [], "containers": [],
    "hideNative": False, "hideKernel": False, "allFrames": False, "mergeThreads": False,
    "inverted": False, "absolute": False, "search": "", "selected": -1,
}
SUFFIXES = {"kernel": "_[k]", "inlined": "_[i]", "jit": "_[j]"}
AS_JSON = "(_, value) => ArrayBuffer.isView(value) ? [...value] : value"


class PageModel:
    """Labels are given and returned as the text reports spell them."""

    def __init__(self, browser, path):
        self._browser = browser
        browser.open(path)
        script = subprocess.check_output(
            [require("esbuild"), "--bundle", "--global-name=loader",
             REPOSITORY / "web" / "viewer" / "model" / "load.js"], text=True)
        self.recording = self._run(f"{script} window.model = await loader.loadModel();",
                                   "model.recording")
        self.names = [label["text"] + SUFFIXES.get(label["kind"], "")
                      for label in self.recording["labels"]]
        self.notices = [(notice["text"], notice["fix"]) for notice in self.recording["notices"]]

    def _run(self, statements, result):
        code = f"(async () => {{ {statements} return JSON.stringify({result}, {AS_JSON}); }})()"
        reply = self._browser.call("Runtime.evaluate", expression=code, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply["result"]["description"]
        return json.loads(reply["result"]["value"])

    def ask(self, question, *arguments, selected=None, **changes):
        state = STATE | changes | {"selected": self.names.index(selected) if selected else -1}
        return self._run("", f"model.{question}(...{json.dumps([state, *arguments])})")

    def stacks(self, column="self", **changes):
        """The tree as a folded report has it, in the tree's order."""
        tree = self.ask("tree", **changes)
        paths = [()]
        for label, parent in zip(tree["label"][1:], tree["parent"][1:]):
            paths.append((*paths[parent], self.names[label]))
        stacks = {}
        for path, weight in zip(paths, tree[column]):
            if weight:
                stacks[";".join(path)] = stacks.get(";".join(path), 0) + weight
        return stacks

    def functions(self, **changes):
        return {self.names[row["label"]]: (row["self"], row["total"])
                for row in self.ask("functions", **changes)}

    def neighbours(self, selected, **changes):
        answer = self.ask("neighbours", selected=selected, **changes)
        return tuple({self.names[row["label"]]: row["total"] for row in answer[side]}
                     for side in ("callers", "callees"))
