/* hotwick symbolize */
#include "symbol/symbolize.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/report.h"
#include "object/debug/debuginfod_cache.h"
#include "profile/writer.h"

struct request {
    const char *output;
    struct symbolize_options places;
};

static void request_deinit(struct request *request)
{
    vector_deinit(&request->places.debug_folders);
}

static struct error *parse_debug_folder(const char *text, void *field)
{
    struct symbolize_options *places = field;
    const char *folder;
    TRY(option_text(text, (void *)&folder));
    vector_push(&places->debug_folders, folder);
    return NULL;
}

static struct error *parse_sysroot(const char *text, void *field)
{
    if (*(const char **)field)
        return error_new("there is one root; give further folders with --debug-dir");
    return option_text(text, field);
}

#define FIELD(name) offsetof(struct request, name)

static const struct option_spec option_table[] = {
    {'o', "output", "OUT", "the named recording, which may be FILE; .svg gets a report",
     option_text, FIELD(output)},
    {0, "sysroot", "DIR", "the recorded machine's root file system (default /)", parse_sysroot,
     FIELD(places.sysroot)},
    {0, "debug-dir", "DIR", "debug files and programs, in any layout; repeatable",
     parse_debug_folder, FIELD(places)},
    {0, "kallsyms", "FILE", "name kernel frames anew from this copy of /proc/kallsyms", option_text,
     FIELD(places.kallsyms_path)},
    {0},
};

static struct error *write_recording(struct profile *profile, const struct output_file *output)
{
    struct profile_writer *writer = profile_writer_new(output->fd);
    struct error *error = profile->finished ? profile_writer_finish(writer, profile)
                                            : profile_writer_flush(writer, profile);
    profile_writer_free(writer);
    return error_wrap(error, "cannot write %s", output_file_name(output));
}

static struct error *check_completeness(const struct profile *profile, const char *input,
                                        const char *output)
{
    if (!profile->has_unread_data)
        return NULL;
    if (output_file_would_replace(output, input))
        return error_new("cannot replace %s: a part of it is damaged or needs a newer hotwick, and "
                         "would be lost; give -o another name",
                         input);
    message_warning("a part of %s is damaged or needs a newer hotwick, and is left out", input);
    return NULL;
}

static void print_summary(const struct symbolize_counts *counts, const char *path, bool is_report)
{
    message_note("%s of %s distinct frames have names; this run improved %s",
                 text_count(counts->named).text, text_count(counts->frames).text,
                 text_count(counts->changed).text);

    AUTO_BUFFER struct buffer word = {0};
    text_shell_word(&word, path);
    if (is_report)
        message_note("wrote %s", path);
    else if (strcmp(path, "-") != 0)
        message_note("wrote %s; next: hotwick report %s", path, buffer_string(&word));
}

static struct error *symbolize_file(const char *input, const struct request *request)
{
    bool is_report = format_for_path(request->output);
    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    TRY(report_load(&profile, input));
    if (profile_is_imported(&profile))
        return error_new("cannot symbolize %s: it is %s, and not a hotwick recording", input,
                         profile_origin_name(&profile));
    TRY(check_completeness(&profile, input, request->output));
    AUTO_OUTPUT_FILE struct output_file output = {0};
    TRY(output_file_open(&output, request->output, is_report ? OUTPUT_SHARED : OUTPUT_PRIVATE));

    CLEANUP(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings);
    struct symbolize_counts counts;
    TRY(symbolize(&profile, &request->places, &warnings, &counts));
    message_warnings(&warnings);

    TRY(is_report ? report_write_implied(&profile, &output) : write_recording(&profile, &output));
    TRY(output_file_commit(&output));
    print_summary(&counts, request->output, is_report);
    return NULL;
}

struct error *command_symbolize(int argc, char **argv, int *status)
{
    (void)status;
    CLEANUP(request_deinit) struct request request = {0};
    struct command_line line = {
        .usage = "FILE [--sysroot DIR] [--debug-dir DIR]... [--kallsyms FILE] -o OUT",
        .about = "Adds names to a recording (default: " DEFAULT_RECORDING "), on any machine.\n"
                 "Files are matched by build id or content. Names that it has are kept.",
        .epilogue = "Example:\n"
                    "  hotwick symbolize device.hwk --sysroot rootfs --debug-dir dbg -o named.hwk",
        .groups = {{.table = option_table, .target = &request}},
    };
    TRY(options_parse(&line, argc, argv));
    if (line.helped)
        return NULL;
    if (line.operand_count > 1)
        return error_usage("symbolize takes one file, but also got '%s'", line.operands[1]);
    if (!request.output)
        return error_usage("symbolize needs -o OUT, which may be the recording itself");

    AUTO_ERROR struct error *moved = debuginfod_cache_secure();
    if (moved)
        message_note("%s", moved->message);
    return symbolize_file(line.operand_count ? line.operands[0] : DEFAULT_RECORDING, &request);
}
