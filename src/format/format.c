#include "format/format.h"

const struct export_format export_formats[] = {
    {"top", NULL, "functions, by the time spent in them", export_top, .is_bare = false},
    {"tree", NULL, "who calls whom, from the threads down", export_tree, .is_bare = false},
    {"folded", ".folded", "one line for each stack, for other tools", export_folded,
     .is_bare = true},
    {"svg", ".svg", "a flame graph that zooms and searches", export_svg, .is_bare = false},
    {"html", ".html", "one page with a flame graph, a timeline and tables", export_html,
     .other_suffix = ".htm", .has_frame_switch = true},
    {"pprof", ".pb.gz", "for go tool pprof and others that read its format", export_pprof,
     .is_bare = true, .is_binary = true, .other_suffix = ".pprof"},
    {"otlp", ".otlp", "an OpenTelemetry profiles message", export_otlp, .is_bare = true,
     .is_binary = true},
    {"speedscope", ".speedscope.json", "each thread over time, for speedscope", export_speedscope,
     .is_bare = true},
    {"firefox", ".firefox.json", "for the Firefox Profiler", export_firefox, .is_bare = true},
    /* The first suffix that fits decides, so this one follows those that end in it. */
    {"json", ".json", "functions and stacks, for scripts", export_json, .is_bare = false},
    {0},
};

struct error *export_selection(const struct export_format *format,
                               const struct selection *selection,
                               const struct export_options *options, int fd)
{
    struct sink sink = {.fd = fd};
    format->write(&sink, selection, options);
    sink_flush(&sink);
    buffer_deinit(&sink.text);
    return sink.error;
}
