"""The OpenTelemetry Collector's real OTLP receiver (tests/collector), and what it decodes."""

import json
import re
import subprocess
from collections import Counter

from guest_image import CACHE
from support.host import unavailable, wait_until
from support.wire import fold, free_address

# devfiler's list, which is the shortest.
FRAME_TYPES = {"native", "kernel", "jvm", "perl", "cpython", "php", "phpjit", "ruby", "dotnet",
               "v8js", "beam", "go", "abort-marker"}
PYROSCOPE_MAX_SAMPLES = 16000


def collector_program():
    if not (CACHE / "collector").is_file():
        unavailable("the Collector's receiver is not built; ./dev test --slow builds it")
    return CACHE / "collector"


class Collector:
    """Listens on loopback until the test ends."""

    def __init__(self, hotwick):
        address = free_address()
        self.url = f"http://{address}"
        self._log = hotwick.folder / "collector.log"
        with open(self._log, "w") as log:
            process = hotwick.spawn(collector_program(), "serve", address, stdin=subprocess.PIPE,
                                    stdout=log)
        wait_until(lambda: self._log.stat().st_size or process.poll(), "the Collector listens")
        assert process.returncode is None, process.stderr.read()

    def messages(self):
        """In OTLP's JSON form. The receiver has printed a message by the time it answers."""
        return [json.loads(line) for line in self._log.read_text().split("\n")[1:-1]]

    def profiles(self):
        return [Profile(message["dictionary"], resource["resource"], profile)
                for message in self.messages() for resource in message.get("resourceProfiles", [])
                for scope in resource["scopeProfiles"] for profile in scope["profiles"]]

    def stacks(self):
        return sum((profile.stacks() for profile in self.profiles()), Counter())


class Profile:
    def __init__(self, dictionary, resource, fields):
        self.dictionary = dictionary
        self.fields = fields
        self.resource = self._pairs(resource["attributes"])
        assert len(self.resource) == len(resource["attributes"])
        self._check_rules_of_stores()

    def _check_rules_of_stores(self):
        """What Pyroscope, Elastic's exporter and devfiler refuse, though the Collector does not."""
        for field in filter(self.fields.get, ("sampleType", "periodType")):
            assert re.fullmatch(r"\w+", self.type(field)[0], re.ASCII)
        assert len(self.fields["samples"]) <= PYROSCOPE_MAX_SAMPLES
        for sample in self.fields["samples"]:
            values, times = (len(sample.get(key, [])) for key in ("values", "timestampsUnixNano"))
            assert (values == 1 and times <= 1) or (values == 0 and times > 0)
        for location in self.dictionary["locationTable"][1:]:
            assert self.attributes(location)["profile.frame.type"] in FRAME_TYPES
        for ids in filter(None, map(self.attributes, self.dictionary["mappingTable"])):
            assert re.fullmatch("[0-9a-f]{32}", ids["process.executable.build_id.htlhash"])

    def _text(self, owner, field):
        """The Collector may have moved a string into the dictionary."""
        return owner.get(field) or self.entry("string", owner, field + "Strindex")

    def _pairs(self, pairs):
        return {self._text(pair, "key"): int(pair["value"]["intValue"])
                if "intValue" in pair["value"] else self._text(pair["value"], "stringValue")
                for pair in pairs}

    def entry(self, table, owner, field):
        return self.dictionary[table + "Table"][owner.get(field, 0)]

    def type(self, field="sampleType"):
        return tuple(self.entry("string", self.fields[field], part + "Strindex")
                     for part in ("type", "unit"))

    def attributes(self, owner):
        return self._pairs(self.dictionary["attributeTable"][index]
                           for index in owner.get("attributeIndices", []))

    def locations(self, sample):
        """The leaf first."""
        return [self.dictionary["locationTable"][index]
                for index in self.entry("stack", sample, "stackIndex")["locationIndices"]]

    def functions(self, location):
        return [self.entry("string", self.entry("function", line, "functionIndex"), "nameStrindex")
                for line in location["lines"]]

    def stacks(self):
        """Folded, with the thread's name first."""
        stacks = Counter()
        for sample in self.fields["samples"]:
            names = [name for location in self.locations(sample)
                     for name in self.functions(location)]
            thread = self.attributes(sample)["thread.name"]
            values = sample.get("values") or [len(sample["timestampsUnixNano"])]
            stacks[fold(thread, *reversed(names))] += sum(map(int, values))
        return stacks
