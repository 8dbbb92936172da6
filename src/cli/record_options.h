/* The options that every recording command has. */
#pragma once

#include "capture/probe/library.h"
#include "capture/recorder.h"
#include "capture/target/account.h"
#include "cli/options.h"

#define RECORD_USAGE "[OPTIONS] (-- COMMAND… | -p PID | -t TID | --cgroup PATH | -a)"

struct record_options {
    const char *output;
    uint64_t duration_ns; /* 0 for no limit */
    bool no_symbols;
    bool skips_packed_dwarf; /* see struct namer_options */
    const char *broker_path;
    struct recorder_options recorder;

    size_t compaction_entries; /* for tests: a stream compacts its profile at this size; else 0 */
    uint64_t last_names_patience_ns; /* how long a stream's last slice waits; 0 for no limit */
    bool has_late_names; /* a stream's slice waits briefly, and a later one brings its names */
    bool attaches_later; /* to a command that runs by then, which therefore needs no library */
    struct library_options library; /* for a command; uprobes ask for it by themselves */
    void (*print_totals)(const struct event_source *source,
                         const struct profile *profile); /* or NULL */

    pid_vector pids;
    pid_vector tids;
    bool whole_machine;
    bool has_user;
    const char *user_name; /* NULL for the caller of sudo */

    /* Set by record_options_finish(). */
    struct target target;
    char **command; /* NULL unless the target is one */
    struct account account;
};

extern const struct option_spec record_target_table[];
extern const struct option_spec record_option_table[];
extern const struct option_spec record_sampling_table[];

void record_options_init(struct record_options *options);
void record_options_deinit(struct record_options *options);

/* Checks the options against each other, and settles the target. */
MUST_USE struct error *record_options_finish(struct record_options *options,
                                             const struct command_line *line);
/*
 * Parses and finishes a line that has only its first group so far. The others are the common
 * options and the targets.
 */
MUST_USE struct error *record_options_parse(struct record_options *options,
                                            struct command_line *line, int argc, char **argv);
/* For commands with record_sampling_table: makes `cpu` the default, and checks -c. */
MUST_USE struct error *record_options_settle_events(struct recorder_options *options);

/* The user that the command is to run as, or NULL. */
const struct account *record_options_account(const struct record_options *options);
/* The command line, or words such as "pid 12". The caller frees it. */
char *record_options_describe_target(const struct record_options *options);
