/* hotwick heap */
#include "profile/heap.h"
#include "base/text.h"
#include "capture/heap/tracker.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "cli/report.h"
#include "cli/summary.h"
#include "session/lifetime.h"
#include "session/recording.h"

#define FIELD(name) offsetof(struct heap_options, name)

static struct error *parse_nothing(const char *text, void *field)
{
    (void)text;
    (void)field;
    return NULL;
}

static const struct option_spec heap_table[] = {
    {0, "sample", "BYTES", "one stack for that many bytes on average, not one for every call",
     option_size, FIELD(sample_bytes)},
    {0, "mmap", NULL, "count anonymous mappings too", option_flag, FIELD(allocators.with_mappings)},
    {0, "allow-missing", NULL, "go on if an allocator's function cannot be probed", option_flag,
     FIELD(allows_missing)},
    {'U', "user", NULL, "user frames only, as a heap's stacks always are", parse_nothing, 0},
    {0},
};

static void print_totals(const struct event_source *source, const struct profile *profile)
{
    struct ledger_totals totals = heap_tracker_totals(source);
    message_note("%s%s allocation%s of %s in all; peak %s; %s in %s block%s not freed%s",
                 *profile_property(profile, PROFILE_SAMPLE_BYTES) ? "estimated: " : "",
                 text_count(totals.allocations).text, totals.allocations == 1 ? "" : "s",
                 text_size(totals.allocated_bytes).text, text_size(totals.peak_bytes).text,
                 text_size(totals.live_bytes).text, text_count(totals.live_count).text,
                 totals.live_count == 1 ? "" : "s",
                 profile->totals.lost ? "; events were lost, so these totals are not exact" : "");
    if (totals.allocations || profile->totals.lost)
        return;
    if (*profile_property(profile, PROFILE_SAMPLE_BYTES))
        message_note("no block was sampled; record for longer, or lower --sample");
    else if (!heap_tracker_counts_mappings(source))
        message_note("memory that a program maps for itself is counted only with --mmap");
}

static void print_summary(const struct session *session, bool is_report)
{
    print_totals(session->settings->recorder.source, &session->profile);
    summary_print(session, is_report);
}

/* A command's library also does the waiting for probes, so it comes even if it wraps nothing. */
static void choose_library(struct session_settings *settings, const struct heap_options *heap)
{
    settings->library =
        (struct library_options){.is_wanted = true,
                                 .wraps_allocators = !heap->allocators.with_mappings,
                                 .interval_bytes = heap->sample_bytes};
    if (heap->sample_bytes && !settings->command)
        message_note(LIFETIME_SAMPLING_NOTE "a running process cannot load the sampling library");
    else if (heap->sample_bytes && heap->allocators.with_mappings)
        message_note(LIFETIME_SAMPLING_NOTE "the sampling library does not see mappings");
}

struct error *command_heap(int argc, char **argv, int *status)
{
    CLEANUP(record_options_deinit) struct record_options options;
    record_options_init(&options);
    struct heap_options heap = {0};

    struct command_line line = {
        .usage = "[OPTIONS] (-- COMMAND… | -p PID | --cgroup PATH | -a)",
        .about = "Tracks who allocated, what was live at the peak and what was never freed, with\n"
                 "whole stacks. Child processes are followed. It needs root, or --broker.",
        .epilogue = "Examples:\n"
                    "  sudo hotwick heap -- ./server\n"
                    "  sudo hotwick heap --sample 512k -- python3 app.py\n"
                    "  sudo hotwick heap -p 4121 -d 2m",
        .groups = {{heap_table, &heap, NULL}},
    };
    TRY(record_options_parse(&options, &line, argc, argv));
    if (line.helped)
        return NULL;
    if (options.settings.target.kind == TARGET_THREADS)
        return error_usage("a heap belongs to a whole process; use -p, not -t");

    choose_library(&options.settings, &heap);
    options.settings.recorder.source = heap_tracker_new(&heap);
    report_warn_of_suffix(options.settings.output, "a recording");
    return recording_run(&options.settings, print_summary, status);
}
