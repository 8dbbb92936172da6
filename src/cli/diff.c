#include "cli/commands.h"
#include "cli/diff_gate.h"
#include "cli/diff_inputs.h"
#include "cli/messages.h"
#include "cli/report.h"
#include "cli/report_filters.h"
#include "format/diff/formats.h"
#include "session/output_file.h"

enum {
    DEFAULT_ROWS = 30
};

struct diff_format {
    const char *name;
    diff_writer *write;
    bool is_raw; /* it shows the recorded values, with or without --absolute */
};

/* The first is the default. */
static const struct diff_format formats[] = {
    {"table", diff_write_table, .is_raw = false},  {"top", diff_write_table, .is_raw = false},
    {"folded", diff_write_folded, .is_raw = true}, {"svg", diff_write_svg, .is_raw = false},
    {"html", diff_write_html, .is_raw = false},    {"json", diff_write_json, .is_raw = false},
};

static const char epilogue[] =
    "Metrics and languages are those of 'hotwick report --help'.\n\n"
    "Formats:\n"
    "  table    functions, by how much they changed (default)\n"
    "  folded   STACK BEFORE AFTER, in raw values (.folded)\n"
    "  svg      a flame graph, coloured by change (.svg)\n"
    "  html     the viewer, with both profiles (.html)\n"
    "  json     the whole table, for scripts (.json)\n\n"
    "--fail-above exits with 3 if a function's self or total share grew by more than PCT\n"
    "percentage points, and by more than sampling noise. With --absolute, the limit is PCT%\n"
    "of BEFORE's total, and it holds for the whole profile too.";

struct diff_options {
    const struct diff_format *format;
    const char *output;
    bool absolute;
    double limit_percent; /* negative if there is no gate */
    size_t rows;
};

static struct error *parse_format(const char *text, void *field)
{
    const char *names[ARRAY_SIZE(formats) + 1] = {0};
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        names[i] = formats[i].name;

    size_t index;
    TRY(option_choice(text, names, &index));
    *(const struct diff_format **)field = &formats[index];
    return NULL;
}

#define FIELD(member) offsetof(struct diff_options, member)

static const struct option_spec option_table[] = {
    {'f', "format", "FORMAT", "one of those below; without it, OUT's name decides", parse_format,
     FIELD(format)},
    {'o', "output", "OUT", "write to this file (default: standard output)", option_text,
     FIELD(output)},
    {0, "absolute", NULL, "compare amounts, not shares", option_flag, FIELD(absolute)},
    {0, "fail-above", "PCT", "exit with 3 if something grew by more; see below", option_percent,
     FIELD(limit_percent)},
    {'n', "rows", "N", "table: show N functions (30); 0 for all", option_rows, FIELD(rows)},
    {0},
};

static struct error *imply_format(struct diff_options *options)
{
    if (options->format)
        return NULL;

    const struct format *implied = format_for_path(options->output);
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (!implied || !strcmp(formats[i].name, implied->name)) {
            options->format = &formats[i];
            return NULL;
        }
    }
    return error_usage("cannot write %s: a diff has no %s format; "
                       "use a name that ends in .html, .svg, .folded or .json",
                       options->output, implied->name);
}

static struct error *check_operands(const struct command_line *line)
{
    if (line->operand_count != DIFF_SIDES)
        return error_usage("diff takes two profiles, BEFORE and AFTER, and got %d",
                           line->operand_count);
    if (!strcmp(line->operands[DIFF_BEFORE], "-") && !strcmp(line->operands[DIFF_AFTER], "-"))
        return error_usage("only one of the two profiles can come from standard input");
    return NULL;
}

static struct error *write_diff(const struct diff *diff, const struct diff_options *options,
                                struct output_file *output)
{
    struct format_options style = {.max_rows = options->rows,
                                   .width = terminal_width(output->fd),
                                   .color = terminal_has_color(output->fd)};
    struct sink sink = {.fd = output->fd};
    options->format->write(&sink, diff, &style);
    sink_flush(&sink);
    buffer_deinit(&sink.text);
    TRY(error_wrap(sink.error, "cannot write %s", output_file_name(output)));
    return output_file_commit(output);
}

static struct error *compare(char *const *paths, const struct diff_options *options,
                             const struct report_input *input, int *status)
{
    AUTO_OUTPUT_FILE struct output_file output = {0};
    TRY(output_file_open(&output, options->output, OUTPUT_SHARED));

    bool has_gate = options->limit_percent >= 0;
    CLEANUP(diff_inputs_deinit) struct diff_inputs inputs;
    TRY(diff_inputs_init(&inputs, paths, input,
                         !options->format->is_raw || (options->absolute && has_gate)));

    AUTO_DIFF struct diff diff = {
        .selections = {&inputs.selections[DIFF_BEFORE], &inputs.selections[DIFF_AFTER]},
        .names = {inputs.names[DIFF_BEFORE], inputs.names[DIFF_AFTER]},
        .absolute = options->absolute};
    diff_build(&diff);
    TRY(write_diff(&diff, options, &output));
    return has_gate ? diff_gate(&diff, options->limit_percent, status) : NULL;
}

struct error *command_diff(int argc, char **argv, int *status)
{
    struct diff_options options = {.output = "-", .limit_percent = -1, .rows = DEFAULT_ROWS};
    CLEANUP(filter_deinit) struct filter filter = {0};
    CLEANUP(report_input_deinit) struct report_input input = {.selection.filter = &filter};
    struct command_line line = {
        .usage = "BEFORE AFTER [-f FORMAT] [-o OUT]",
        .about =
            "Shows what changed between two profiles: recordings, folded text or pprof files.\n"
            "One of them may be -, standard input.",
        .epilogue = epilogue,
        .groups = {{.table = option_table, .target = &options},
                   {.table = report_input_options, .target = &input},
                   {report_filter_options, &filter, "Filters, for both profiles"}},
    };
    TRY(options_parse(&line, argc, argv));
    if (line.helped)
        return NULL;

    TRY(check_operands(&line));
    TRY(report_input_check(&input, &filter));
    TRY(report_spare_inputs(options.output, line.operands));
    TRY(imply_format(&options));
    return compare(line.operands, &options, &input, status);
}
