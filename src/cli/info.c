#include "base/file.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/report.h"
#include "format/facts.h"

static const struct option_spec option_table[] = {
    {0, "json", NULL, "print JSON, for scripts", option_flag, 0},
    {0},
};

struct error *command_info(int argc, char **argv, int *status)
{
    (void)status;
    bool json = false;
    struct command_line line = {
        .usage = "[FILE] [--json]",
        .about =
            "Shows what a recording holds, and what it missed (default: " DEFAULT_RECORDING ").",
        .groups = {{.table = option_table, .target = &json}},
    };
    TRY(options_parse(&line, argc, argv));
    if (line.helped)
        return NULL;
    if (line.operand_count > 1)
        return error_usage("info takes one file, but also got '%s'", line.operands[1]);

    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    TRY(report_load(&profile, line.operand_count ? line.operands[0] : DEFAULT_RECORDING));
    if (profile_is_imported(&profile))
        return error_new("%s is %s, which does not say how it was recorded or what it missed; "
                         "'hotwick report' shows what it holds",
                         strcmp(line.operands[0], "-") ? line.operands[0] : "standard input",
                         profile_origin_name(&profile));

    AUTO_BUFFER struct buffer text = {0};
    if (json)
        facts_as_json(&profile, &text);
    else
        facts_as_text(&profile, &text);
    return error_wrap(file_write_all(STDOUT_FILENO, text.data, text.size),
                      "cannot write standard output");
}
