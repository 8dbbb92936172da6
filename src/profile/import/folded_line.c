#include "profile/import/folded_line.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "profile/import/builder.h"
#include "profile/import/folded.h"

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    MAX_NUMBER_BYTES = 400, /* printf's %f of any double */
    MAX_LINE_DIGITS = 9,
    QUOTED_BYTES = 40,
    RECOGNIZED_BYTES = 200,
    DECIMAL = 10,
};

/* The bytes of the space that `text` ends in, or 0. */
static size_t last_space(struct bytes text)
{
    size_t wide = strlen(NO_BREAK_SPACE);
    if (text.size && isspace(text.data[text.size - 1]))
        return 1;
    return text.size >= wide && !memcmp(text.data + text.size - wide, NO_BREAK_SPACE, wide) ? wide
                                                                                            : 0;
}

static void trim_end(struct bytes *text)
{
    for (size_t size; (size = last_space(*text));)
        text->size -= size;
}

static void trim_start(struct bytes *text)
{
    struct cursor cursor = cursor_over(*text);
    while (cursor_left(&cursor) && isspace(text->data[cursor.position]))
        cursor_skip(&cursor, 1);
    *text = cursor_bytes(&cursor, cursor_left(&cursor));
}

static struct bytes take_last_word(struct bytes *text)
{
    size_t end = text->size;
    while (text->size && !last_space(*text) && end - text->size <= MAX_NUMBER_BYTES)
        text->size--;
    struct bytes word = {text->data + text->size, end - text->size};
    trim_end(text);
    return word;
}

static bool parse_number(struct bytes word, long double *number)
{
    char text[MAX_NUMBER_BYTES + 1];
    if (!word.size || word.size > MAX_NUMBER_BYTES)
        return false;
    memcpy(text, word.data, word.size);
    text[word.size] = 0;
    if (strspn(text, DIGITS ".eE+-") < word.size)
        return false;

    char *end;
    *number = strtold(text, &end);
    return !*end;
}

static struct error *complain_of_count(struct bytes word)
{
    AUTO_FREE char *whole = xstrndup((const char *)word.data, word.size);
    if (strchr(whole, ',') && !whole[strspn(whole, DIGITS ",.")])
        return error_new("has a comma in its count, '%s'; write 1234 or 1.5", whole);

    size_t skipped = word.size > QUOTED_BYTES ? word.size - QUOTED_BYTES : 0;
    skipped = skipped < strlen(whole) ? text_boundary(whole, skipped) : 0;
    return error_new("has no count: it ends in '%s%s', and not in a space and a number",
                     skipped ? "…" : "", whole + skipped);
}

struct error *folded_line_parse(struct bytes text, struct folded_line *line)
{
    size_t untrimmed = text.size;
    trim_start(&text);
    bool is_indented = text.size < untrimmed;
    trim_end(&text);
    *line = (struct folded_line){.is_blank = !text.size, .stack = text};
    if (line->is_blank)
        return NULL;

    /* py-spy writes a sample without frames as a space and a count. */
    struct bytes word = take_last_word(&line->stack);
    bool has_count = parse_number(word, &line->count) && (line->stack.size || is_indented);
    /* A thread may be called "#1". */
    line->is_blank = text.data[0] == '#' &&
                     (!has_count || isspace(text.data[1]) || !memchr(text.data, ';', text.size));
    if (line->is_blank)
        return NULL;
    if (!has_count)
        return complain_of_count(word);
    if (line->count < 0)
        return error_new("has a negative count; 'hotwick diff' compares two profiles");
    if (line->count > UINT64_MAX)
        return error_new("has a count that is more than 64 bits can hold");

    struct bytes rest = line->stack;
    long double other;
    line->has_two_counts = rest.size && isdigit(rest.data[rest.size - 1]) &&
                           parse_number(take_last_word(&rest), &other) && rest.size;
    return NULL;
}

struct error *folded_line_recognize(struct bytes text)
{
    static const struct {
        const char *pattern;
        const char *complaint;
    } formats[] = {
        {"[{[]", "JSON"},
        {"{\"*", "JSON"},
        {"{ \"*", "JSON"},
        {"[[][{\"]*", "JSON"},
        {"<[?!]*", "HTML or XML"},
        {"<svg*", "an SVG picture"},
        {"* *[0-9].[0-9][0-9][0-9]*: *", "the output of 'perf script'; " FOLDED_PERF_ADVICE},
    };
    trim_start(&text);
    trim_end(&text);
    AUTO_FREE char *start = xstrndup((const char *)text.data, MIN(text.size, RECOGNIZED_BYTES));
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (!fnmatch(formats[i].pattern, start, 0))
            return error_new("it is not a hotwick recording, folded text or pprof, but %s",
                             formats[i].complaint);
    }
    return NULL;
}

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text);
    if (length <= strlen(suffix) || strcmp(text + length - strlen(suffix), suffix) != 0)
        return false;
    text[length - strlen(suffix)] = 0;
    return true;
}

/* Moves " (FILE)" or " (FILE:12)" from `text` into `name`, if FILE is in a known language. */
static bool cut_source(struct profile *profile, char *text, struct profile_name *name,
                       enum language *language)
{
    char *opening = strstr(text, " (");
    char *end = text + strlen(text) - 1;
    if (!opening || opening == text || *end != ')')
        return false;

    char *file = opening + strlen(" (");
    char *colon = strrchr(file, ':');
    size_t digits = colon ? strspn(colon + 1, DIGITS) : 0;
    bool has_line = digits && digits <= MAX_LINE_DIGITS && colon + 1 + digits == end;
    size_t length = (has_line ? colon : end) - file;
    *language = language_of_source(file, length) ?: language_of_bracketed_source(file, length);
    if (!*language)
        return false;

    /* Reports do not print line 0, so it stays a part of the file's name. */
    if (has_line && colon[1] != '0') {
        name->line = strtoul(colon + 1, NULL, DECIMAL);
        end = colon;
    }
    *opening = *end = 0;
    name->file = profile_string(profile, file);
    return true;
}

uint32_t folded_line_frame(struct profile *profile, const char *text)
{
    AUTO_FREE char *function = xstrdup(*text ? text : "[unknown]");
    struct profile_name name = {0};
    enum frame_kind kind = FRAME_NATIVE;
    enum language language = LANGUAGE_NONE;
    bool is_inlined = false;
    if (cut_suffix(function, "_[i]"))
        is_inlined = true;
    else if (cut_suffix(function, "_[k]"))
        kind = FRAME_KERNEL;
    else if (cut_suffix(function, "_[j]"))
        kind = FRAME_JIT;
    else if (cut_source(profile, function, &name, &language))
        kind = FRAME_RUNTIME;
    else if (!strcmp(function, "[unknown]") || !strcmp(function, PROFILE_TRUNCATED))
        kind = FRAME_UNKNOWN;

    name.function = profile_string(profile, function);
    uint32_t frame = import_frame(profile, kind, 0, &name, 1);
    profile->frames.items[frame].language = language;
    profile->frames.items[frame].is_inlined = is_inlined;
    return frame;
}
