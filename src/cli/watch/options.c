#include "cli/watch/options.h"

#include "base/clock.h"

#define MAX_BEFORE_NS (3600 * NS_PER_SECOND)

enum {
    DEFAULT_BEFORE_FREQUENCY_HZ = 19,
    MAX_BEFORE_FREQUENCY_HZ = 1000,
};

typedef VECTOR(struct option_spec) option_list;

static struct error *parse_positive(const char *text, void *field)
{
    return option_integer(text, 1, UINT32_MAX, field);
}

static struct error *parse_before(const char *text, void *field)
{
    TRY(option_moment(text, field));
    return *(uint64_t *)field > MAX_BEFORE_NS ? error_new("it may be at most 1h") : NULL;
}

static struct error *parse_before_frequency(const char *text, void *field)
{
    uint64_t frequency_hz;
    TRY(option_integer(text, 1, MAX_BEFORE_FREQUENCY_HZ, &frequency_hz));
    *(uint32_t *)field = frequency_hz;
    return NULL;
}

#define FIELD(name) offsetof(struct watch_options, name)

static const struct option_spec watch_table[] = {
    {0, "cpu", "PCT", "record when tasks wait for a CPU for this share of a second", option_percent,
     FIELD(settings.thresholds[PRESSURE_CPU])},
    {0, "memory", "PCT", "or for memory; the burst also records offcpu", option_percent,
     FIELD(settings.thresholds[PRESSURE_MEMORY])},
    {0, "io", "PCT", "or for IO; the burst also records offcpu", option_percent,
     FIELD(settings.thresholds[PRESSURE_IO])},
    {0, "before", "TIME", "include the CPU time of this stretch before each burst", parse_before,
     FIELD(settings.before_ns)},
    {0, "before-frequency", "HZ", "samples a second for --before (default 19)",
     parse_before_frequency, FIELD(settings.before_frequency_hz)},
    {0, "count", "N", "stop after N bursts", parse_positive, FIELD(count)},
    {0, "cooldown", "TIME", "after a burst, start none for this long (default 0)", option_moment,
     FIELD(cooldown_ns)},
    {0, "keep", "N", "remove the oldest bursts' files beyond N", parse_positive, FIELD(keep)},
    {0, "max-size", "BYTES", "remove the oldest bursts' files beyond this total", option_size,
     FIELD(max_bytes)},
    {0},
};

/* A few of `record`'s options mean something else here, and --count is taken. */
static void adapt_table(const struct option_spec *table, option_list *adapted)
{
    for (; table->name; table++) {
        struct option_spec option = *table;
        if (option.letter == 'c')
            option.name = "period";
        else if (option.letter == 'd')
            option.help = "how long a burst lasts: 30, 500ms, 30s or 2m; required";
        else if (option.letter == 'o')
            option.help = "DIR/NAME.hwk writes DIR/NAME-YYYYMMDD-HHMMSS.hwk; .svg works too";
        vector_push(adapted, option);
    }
}

static struct error *check(struct watch_options *options, const struct command_line *line)
{
    struct record_options *record = &options->record;
    bool has_threshold = false;
    for (int resource = 0; resource < PRESSURE_RESOURCE_COUNT; resource++)
        has_threshold |= options->settings.thresholds[resource] != WATCH_NO_THRESHOLD;
    if (!has_threshold)
        return error_usage("nothing to watch for; give --cpu, --memory or --io, as in --cpu 20");
    if (!record->settings.duration_ns)
        return error_usage("watch needs -d, the length of a burst, as in -d 10s");
    if (!strcmp(record->settings.output, "-"))
        return error_usage("watch writes a file for each burst, so -o cannot be standard output; "
                           "give -o DIR/NAME.hwk");

    record->whole_machine |= !line->operand_count && !record->pids.count && !record->tids.count &&
                             !record->settings.target.cgroup;
    TRY(record_options_finish(record, line));
    return record_options_settle_events(&record->settings.recorder);
}

struct error *watch_options_parse(struct watch_options *options, int argc, char **argv,
                                  bool *helped)
{
    *options = (struct watch_options){0};
    options->settings = (struct watch_settings){
        .session = &options->record.settings,
        .thresholds = {WATCH_NO_THRESHOLD, WATCH_NO_THRESHOLD, WATCH_NO_THRESHOLD},
        .before_frequency_hz = DEFAULT_BEFORE_FREQUENCY_HZ,
    };
    record_options_init(&options->record);

    AUTO_VECTOR option_list burst_table = {0};
    adapt_table(record_option_table, &burst_table);
    adapt_table(record_sampling_table, &burst_table);
    vector_push(&burst_table, (struct option_spec){0});

    struct command_line line = {
        .usage = "(--cpu PCT | --memory PCT | --io PCT)… -d TIME [OPTIONS] [TARGET]",
        .about =
            "Waits until tasks stall, records a burst into a file of its own, and waits again.\n"
            "It watches the pressure of the --cgroup, or else the machine's. The target is -a\n"
            "unless you give another, or -- COMMAND. Each file's name goes to standard output.",
        .epilogue = "Examples:\n"
                    "  sudo hotwick watch --cpu 40 --memory 10 --before 30s -d 10s --keep 20\n"
                    "  sudo hotwick watch --cgroup system.slice/db.service --io 25 -d 5s -o db.svg",
        .groups = {{watch_table, options, NULL},
                   {burst_table.items, &options->record, "Each burst"},
                   {record_target_table, &options->record, "Targets"}},
        .stop_at_operand = true,
    };
    TRY(options_parse(&line, argc, argv));
    *helped = line.helped;
    return line.helped ? NULL : check(options, &line);
}

void watch_options_deinit(struct watch_options *options)
{
    record_options_deinit(&options->record);
}
