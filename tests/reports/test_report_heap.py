"""Reports and `info` on heap recordings with known contents."""

import re

import pytest

from support import hwk

PYTHON = "/usr/bin/python3.11"
TOTALS = {"alloc_count": 1013, "alloc_bytes": 7_067_500, "live_count": 5, "live_bytes": 2_100,
          "peak_bytes": 7_001_000}


def example(**settings):
    heap = hwk.Heap(**settings)
    heap.site("_start", "main", "load", "xmalloc", allocated=(1, 7_000_000), peak=7_000_000)
    heap.site("_start", "main", "remember", allocated=(10, 3_400), live=(3, 2_000), peak=1_000)
    heap.site("_start", "main", "churn", allocated=(1000, 64_000))
    heap.site("deep", allocated=(2, 100), live=(2, 100), stop="too_deep", pid=11, tid=11)
    heap.rows["timeline"] = [(0, 1_000), (500_000_000, 7_001_000), (500_000_001, 2_100)]
    return heap


@pytest.fixture
def report(hotwick, folder):
    def run(heap, *options, status=0):
        heap.save(folder / "hotwick.hwk")
        return hotwick.run("report", *options, status=status)
    return run


def folded_total(text):
    return sum(int(line.rsplit(" ", 1)[1]) for line in text.splitlines())


def test_overview_has_totals_and_sites_by_peak_and_by_leak(report):
    assert report(example()).stdout.splitlines()[1:-2] == [
        "1,013 heap allocations in 2.00 s, 99.8% with complete stacks, 0 lost",
        "",
        "allocated  7.1 MB (7,067,500 bytes) in 1,013 blocks",
        "peak       7.0 MB (7,001,000 bytes) at 500.0 ms",
        "not freed  2.1 kB (2,100 bytes) in 5 blocks",
        "over time  " + "▁" * 11 + "█" + "▁" * 36 + " 2.00 s",
        "",
        " share     bytes  live at the peak",
        " 99.9%    7.0 MB  load",
        "                    through xmalloc",
        "                    from main",
        " <0.1%    1.0 kB  remember",
        "                    from main",
        "",
        " share     bytes  blocks  not freed",
        " 95.2%    2.0 kB       3  remember",
        "                            from main",
        "  4.8%     100 B       2  deep",
        "                            from [truncated]",
    ]


def test_rows_limit_the_sites_and_the_rest_is_summed(report):
    assert re.search(r"4\.8% +100 B +in 1 more; -n 0", report(example(), "-n", "1").stdout)


@pytest.mark.parametrize("metric", TOTALS)
def test_every_format_has_every_metric(report, metric):
    def shown(name):
        return report(example(), "-f", name, "--metric", metric).stdout

    assert folded_total(shown("folded")) == TOTALS[metric]
    assert f"all ({TOTALS[metric]:,} {metric}," in shown("svg")
    unit = "bytes" if metric.endswith("bytes") else "blocks"
    for name in ("top", "tree", "svg"):
        assert re.search(f"{metric}: .*{TOTALS[metric]:,} {unit}", shown(name))
        assert "1,013 heap allocations" in shown(name)


def test_other_formats_default_to_the_peak(report):
    assert folded_total(report(example(), "-f", "folded").stdout) == TOTALS["peak_bytes"]


@pytest.mark.parametrize("stack, owner", [
    ("main|fill|std::vector<int>::push_back|std::allocator<int>::allocate|operator new", "fill"),
    ("main|fill|long& std::vector<long>::emplace_back<long>(long&&)|operator new(unsigned long)",
     "fill"),
    ("main|copy|xstrdup|xmalloc.part.0", "copy"),
    ("main|copy|strdup", "copy"),
    ("app::grow|alloc::raw_vec::finish_grow|__rust_alloc", "app::grow"),
    ("main|leak_malloc", "leak_malloc"),
    ("xmalloc", "xmalloc"),
    ("main|PyUnicode_New|?|PyObject_Malloc|?", "PyUnicode_New"),
    ("main|outer.py|keep.py|?|PyByteArray_Resize|PyObject_Realloc|?", "keep (app.py"),
    ("main|outer.py|_find_and_load.frozen|?", "outer (app.py"),
])
def test_site_is_the_caller_of_wrappers(report, stack, owner):
    heap = hwk.Heap()
    heap.runtime(PYTHON, [])

    def frame(word):
        name, _, suffix = word.partition(".")
        file = {"py": "app.py", "frozen": "<frozen importlib._bootstrap>"}.get(suffix)
        if file:
            return heap.frame(name, kind=hwk.RUNTIME, file=file)
        return heap.frame(path=PYTHON) if word == "?" else word

    heap.site(*map(frame, stack.split("|")), allocated=(1, 50), peak=50)
    assert f"100.0%      50 B  {owner}" in report(heap).stdout
    first_row = report(heap, "--metric", "peak_bytes").stdout.splitlines()[5]
    assert "50 B" in first_row and f"  {owner}" in first_row


@pytest.mark.parametrize("name, shown", [
    ("std::vector<int, std::allocator<int> >* a::B<int>::f<long>(long) const", "a::B::f"),
    ("(anonymous namespace)::fill(std::map<int, int>&) [clone .isra.0]",
     "(anonymous namespace)::fill"),
    ("A::f(int) const::{lambda(int)#1}::operator()(int) const", "A::f::{lambda#1}::operator()"),
    ("Out& operator<< <int>(Out&, int)", "operator<<"),
    ("A::operator bool() const", "A::operator bool"),
    ("decltype (a->b) get<int>(int)", "get"),
    ("<app::Cache as app::Store<(u8, u8)>>::put", "<app::Cache as app::Store<(u8, u8)>>::put"),
    ("main.(*Cache).Put", "main.(*Cache).Put"),
    ("broken<(int", "broken<(int"),
])
def test_overview_shortens_cpp_names_only(report, name, shown):
    heap = hwk.Heap()
    heap.site(name, allocated=(1, 50), peak=50)
    assert f" 50 B  {shown}\n" in report(heap).stdout


def test_unnamed_callers_give_way_only_to_a_named_one_of_their_file(report):
    heap = hwk.Heap()
    app = [heap.frame(address=address) for address in (0x10, 0x20)]
    library = [heap.frame(path="/lib/db.so", address=address) for address in (0x30, 0x40, 0x50)]
    heap.site(*app, heap.frame("db_step", path="/lib/db.so"), *library, allocated=(1, 5), peak=5)
    assert "db.so+0x50 from db_step from app+0x20 from app+0x10" in " ".join(
        report(heap).stdout.split())


def test_site_names_its_thread_where_there_are_several(report):
    heap = hwk.Heap()
    for function, thread in (("own", "cc1"), ("shared", "cc1"), ("shared", "as")):
        heap.site(function, allocated=(1, 5), peak=5, thread=thread)
    assert re.search(r"shared\n.* own\n +in thread cc1\n", report(heap).stdout)


@pytest.mark.parametrize("name", ["top", "tree", "svg", "folded"])
@pytest.mark.parametrize("cause, words", [
    ("lost", "not exact"), ("sample_bytes", "estimates"), ("heap_attached", "before the recording"),
])
def test_every_format_says_why_totals_are_inexact(report, name, cause, words):
    plain = report(example(), "-f", name)
    assert words not in plain.stdout + plain.stderr

    heap = example(lost=int(cause == "lost"))
    heap.property(cause, "1")
    result = report(heap, "-f", name)
    assert words in (result.stderr if name == "folded" else result.stdout)


@pytest.mark.parametrize("option", ["--from", "--to"])
@pytest.mark.parametrize("metric", ["peak_bytes", "live_bytes", "live_count"])
def test_times_are_refused_for_the_state_of_one_moment(report, option, metric):
    message = report(example(), option, "1", "--metric", metric, status=2).stderr
    assert f"{option} does not apply to {metric}" in message


def test_times_choose_allocations(report):
    result = report(example(), "-f", "folded", "--metric", "alloc_count", "--from", "2ms")
    assert folded_total(result.stdout) == 1002


def test_pid_shows_that_process_and_its_part_of_the_peak(report):
    text = report(example(), "--pid", "11").stdout
    assert "not freed  100 B in 2 blocks" in text and "peak       0 B" in text
    assert "filtered part" in text and "remember" not in text
    assert "the processes are: 10 (app), 11 (app)" in report(example(), "--pid", "9").stderr


def test_last_level_of_a_site_holds_in_an_unfinished_recording(hotwick, folder):
    heap = example()
    time, _, _, *site = heap.rows["levels"][2]
    heap.rows["levels"].append((time, 1, 400, *site))
    heap.save(folder / "hotwick.hwk", finished=False)
    text = hotwick.run("report").stdout
    assert "not freed  500 B in 3 blocks" in text and "last moment that was saved" in text


def test_merged_peaks_are_added_and_said_to_be(report):
    text = report(example(), "hotwick.hwk", "hotwick.hwk").stdout
    assert "(14,002,000 bytes)\n" in text and "sum of the merged" in text


def test_heap_without_allocations_says_so(report):
    assert report(hwk.Heap()).stdout.endswith("\nNo allocations were seen.\n")


def test_names_stay_text_in_the_overview(report):
    heap = hwk.Heap()
    heap.site(*hwk.HOSTILE_NAMES, allocated=(1, 1), peak=1)
    text = report(heap).stdout
    assert "\\x1b[31mred" in text and "\x1b" not in text and "\r" not in text


def test_info_counts_allocations_once_and_symbolize_keeps_all(hotwick, folder):
    heap = example()
    probe = {"file": "/lib/libc.so.6", "symbol": "valloc", "status": "failed", "reason": "no room"}
    heap.rows["probes"].append(tuple(map(heap.string, probe.values())))
    heap.save(folder / "first.hwk")
    hotwick.run("symbolize", "first.hwk", "-o", "second.hwk")

    for name in ("first.hwk", "second.hwk"):
        facts = hotwick.info(name)
        assert (facts["samples"], facts["complete"], facts["truncated"]) == (1013, 1011, 2)
        assert facts["probes"] == [probe]
        assert facts["heap"] == {
            **TOTALS, "peak_time_ns": 500_000_000, "caveats": [],
            "timeline": [{"time_ns": t, "live_bytes": n} for t, n in heap.rows["timeline"]]}
        assert re.search(r"probes in +/lib/libc.so.6\nfailed +valloc: no room",
                         hotwick.run("info", name).stdout)
