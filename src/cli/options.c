#include "cli/options.h"

#include <stdio.h>
#include <string.h>

#include "base/near_names.h"
#include "base/text.h"

enum {
    HELP_COLUMN = 28,
    HELP_WIDTH = 80,
};

struct parser {
    struct command_line *line;
    const char *command;
    char **next;
};

#define for_each_group(group, line)                         \
    for (const struct option_group *group = (line)->groups; \
         (group) < (line)->groups + OPTIONS_MAX_GROUPS && (group)->table; (group)++)

static bool needs_value(const struct option_spec *option)
{
    return option->value_name && *option->value_name != '[';
}

static void print_option(const struct option_spec *option)
{
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s", option->name);
    if (option->value_name) {
        printf("%s%s", needs_value(option) ? " " : "", option->value_name);
        column += needs_value(option) + (int)text_width(option->value_name);
    }

    for (const char *word = option->help; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        bool is_crowded = word == option->help && column + 2 > HELP_COLUMN;
        if (is_crowded || column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, word);
        word += length;
    }
    putchar('\n');
}

static void print_help(const struct parser *parser)
{
    const struct command_line *line = parser->line;
    printf("Usage: hotwick %s%s%s\n\n%s\n", parser->command, *line->usage ? " " : "", line->usage,
           line->about);

    if (!line->groups[0].title)
        printf("\nOptions:\n");
    for_each_group (group, line) {
        if (group->title)
            printf("\n%s:\n", group->title);
        for (const struct option_spec *option = group->table; option->name; option++)
            print_option(option);
    }
    print_option(&(struct option_spec){.letter = 'h', .name = "help", .help = "show this help"});

    if (line->epilogue)
        printf("\n%s\n", line->epilogue);
}

/* For options that other commands or perf have taught the user. */
static const char *advice_on(const char *command, const char *spelling)
{
    static const struct {
        const char *commands; /* this and the next are words, each between spaces */
        const char *spellings;
        const char *advice;
    } habits[] = {
        {" record heap watch agent top report ", " -g --call-graph ",
         "leave it out: stacks are always whole"},
        {" report info symbolize ", " -i --input ", "give the file's name without it"},
        {" report ", " --stdio ", "leave it out: the report is plain text"},
        {" heap ", " -e --event -F --frequency -c --count ",
         "heap counts every allocation, or with --sample one in so many bytes"},
        {" heap ", " -K --kernel ", "an allocation's stack has no kernel frames"},
        {" top ", " -o --output --no-symbols ", "top writes no file; 'hotwick record' does"},
    };
    AUTO_FREE char *command_word = xformat(" %s ", command);
    AUTO_FREE char *option_word = xformat(" %s ", spelling);
    for (size_t i = 0; i < ARRAY_SIZE(habits); i++) {
        if (strstr(habits[i].commands, command_word) && strstr(habits[i].spellings, option_word))
            return habits[i].advice;
    }
    return NULL;
}

static struct error *unknown_option(const struct parser *parser, const char *spelling)
{
    struct near_names near = {.wanted = spelling + strspn(spelling, "-")};
    for_each_group (group, parser->line) {
        for (const struct option_spec *option = group->table; option->name; option++)
            near_names_offer(&near, option->name);
    }

    struct error *error = error_usage("unknown option %s", spelling);
    const char *advice = advice_on(parser->command, spelling);
    if (advice)
        return error_advise(error, "%s", advice);
    if (near.count)
        return error_advise(error, "did you mean --%s?", near.names[0]);
    return error_advise(error, "see 'hotwick %s --help'", parser->command);
}

/* `spelling` is "-x" or "--name". */
static const struct option_spec *find_option(const struct command_line *line, const char *spelling,
                                             void **field)
{
    for_each_group (group, line) {
        for (const struct option_spec *option = group->table; option->name; option++) {
            if (spelling[1] == '-' ? !strcmp(spelling + 2, option->name)
                                   : spelling[1] == option->letter) {
                *field = (char *)group->target + option->offset;
                return option;
            }
        }
    }
    return NULL;
}

/* `*attached` is what follows the option in its own word, or NULL; it is cleared if it is used. */
static struct error *apply(struct parser *parser, const char *spelling, const char **attached)
{
    if (!strcmp(spelling, "-h") || !strcmp(spelling, "--help")) {
        parser->line->helped = true;
        return NULL;
    }

    void *field;
    const struct option_spec *option = find_option(parser->line, spelling, &field);
    if (!option)
        return unknown_option(parser, spelling);

    const char *value = option->value_name ? TAKE(*attached) : NULL;
    if (needs_value(option)) {
        value = value ? value : *parser->next++;
        if (!value || !strcmp(value, "--"))
            return error_usage("%s needs a value: %s %s", spelling, spelling, option->value_name);
    }

    struct error *error = option->parse(value, field);
    if (error)
        error->status = STATUS_USAGE;
    return value ? error_wrap(error, "%s '%s'", spelling, value)
                 : error_wrap(error, "%s", spelling);
}

static struct error *parse_long(struct parser *parser, const char *word)
{
    const char *equals = strchr(word, '=');
    AUTO_FREE char *spelling = xstrndup(word, strcspn(word, "="));
    const char *attached = equals ? equals + 1 : NULL;
    TRY(apply(parser, spelling, &attached));
    return attached ? error_usage("%s takes no value, but got '%s'", spelling, attached) : NULL;
}

static struct error *parse_letters(struct parser *parser, const char *word)
{
    for (const char *rest = word + 1; rest;) {
        if (*rest == '-' || (*rest & 0x80))
            return unknown_option(parser, word);
        char spelling[] = {'-', *rest, 0};
        rest = rest[1] ? rest + 1 : NULL;
        TRY(apply(parser, spelling, &rest));
    }
    return NULL;
}

struct error *options_parse(struct command_line *line, int argc, char **argv)
{
    struct parser parser = {.line = line, .command = argv[0], .next = argv + 1};
    line->operands = argv + 1;
    line->operand_count = 0;

    for (bool ended = false; parser.next < argv + argc && !line->helped;) {
        char *word = *parser.next++;
        if (ended || word[0] != '-' || !word[1]) {
            line->operands[line->operand_count++] = word;
            ended |= line->stop_at_operand;
        } else if (!strcmp(word, "--")) {
            ended = line->saw_dashes = true;
        } else {
            TRY(word[1] == '-' ? parse_long(&parser, word) : parse_letters(&parser, word));
        }
    }
    line->operands[line->operand_count] = NULL;

    if (line->helped)
        print_help(&parser);
    return NULL;
}
