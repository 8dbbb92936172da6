#include "analysis/pattern.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MAX_STEPS = 1000000,
    MESSAGE_BYTES = 256,
};

struct pattern {
    const char *text;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static struct error *describe(int code)
{
    PCRE2_UCHAR message[MESSAGE_BYTES] = "";
    pcre2_get_error_message(code, message, sizeof(message));
    return error_new("%s", (const char *)message);
}

struct error *pattern_new(const char *text, struct pattern **pattern)
{
    int failure;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &failure, &offset, NULL);
    if (!code)
        return error_advise(describe(failure), "to find it as plain text, start it with \\Q");

    *pattern = xmalloc(sizeof(**pattern));
    **pattern = (struct pattern){text, code, pcre2_match_data_create(1, NULL),
                                 pcre2_match_context_create(NULL)};
    if (!(*pattern)->match || !(*pattern)->limits)
        memory_exhausted();
    pcre2_set_match_limit((*pattern)->limits, MAX_STEPS);
    return NULL;
}

void pattern_release(struct pattern **pattern)
{
    if (!*pattern)
        return;
    pcre2_match_context_free((*pattern)->limits);
    pcre2_match_data_free((*pattern)->match);
    pcre2_code_free((*pattern)->code);
    free(TAKE(*pattern));
}

struct error *pattern_find(struct pattern *pattern, const char *name, bool *found)
{
    *found = strstr(name, pattern->text);
    if (*found)
        return NULL;

    int result = pcre2_match(pattern->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
                             pattern->match, pattern->limits);
    *found = result >= 0;
    if (*found || result == PCRE2_ERROR_NOMATCH)
        return NULL;
    return error_advise(describe(result), "use a simpler expression");
}
