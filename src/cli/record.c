/* hotwick record */
#include "cli/commands.h"
#include "cli/record_options.h"
#include "cli/report.h"
#include "cli/summary.h"
#include "session/recording.h"

struct error *command_record(int argc, char **argv, int *status)
{
    CLEANUP(record_options_deinit) struct record_options options;
    record_options_init(&options);

    struct command_line line = {
        .usage = RECORD_USAGE,
        .about = "Samples CPU time, waiting time, counters or probe hits, with whole stacks.\n"
                 "Threads and child processes are followed. It ends with the target, after -d, or\n"
                 "on Ctrl-C. 'hotwick list' shows the events.",
        .epilogue = "Examples:\n"
                    "  hotwick record -- g++ -O2 -c big.cpp\n"
                    "  sudo hotwick record -p 4121 -d 30s -o server.svg",
        .groups = {{record_sampling_table, &options, NULL}},
    };
    TRY(record_options_parse(&options, &line, argc, argv));
    if (line.helped)
        return NULL;

    TRY(record_options_settle_events(&options.settings.recorder));
    report_warn_of_suffix(options.settings.output, "a recording");
    return recording_run(&options.settings, summary_print, status);
}
