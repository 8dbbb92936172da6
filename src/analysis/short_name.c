#include "analysis/short_name.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define ANONYMOUS "(anonymous namespace)"
#define OPERATOR "operator"
#define OR " [or] " /* between the names of functions that share their code */

/* What follows the bracket that closes the one at `at`, or NULL. */
static const char *after_brackets(const char *at)
{
    for (size_t depth = 0; *at; at++) {
        depth += *at == '<' || *at == '(';
        depth -= *at == ')' || (*at == '>' && at[-1] != '-');
        if (!depth)
            return at + 1;
    }
    return NULL;
}

/* The length of the word at `at`. An operator's brackets and spaces belong to its word. */
static size_t word_length(const char *at)
{
    if (text_has_prefix(at, ANONYMOUS))
        return strlen(ANONYMOUS);

    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    if (length != strlen(OPERATOR) || strncmp(at, OPERATOR, length) != 0)
        return length;
    if (!strncmp(at + length, "()", 2))
        return length + 2;
    if (at[length] == ' ')
        return length + strcspn(at + length, "(<");
    return length + strspn(at + length, "<>=!+-*/%&|^~[],");
}

/* False if the name has no parameter list. */
static bool shorten(struct buffer *out, const char *name)
{
    size_t start = out->size;
    bool has_parameters = false;
    for (const char *at = name; at;) {
        size_t length = word_length(at);
        if (!*at)
            return has_parameters && out->size > start;
        if (!length && (*at == '<' || *at == '(')) {
            has_parameters |= *at == '(' && at > name && !strchr(" .", at[-1]);
            at = after_brackets(at);
        } else if (*at != ' ') {
            buffer_append(out, at, MAX(length, 1));
            at += MAX(length, 1);
        } else if (has_parameters && text_has_prefix(at, " requires ")) {
            at = strstr(at, "::'") ?: ""; /* only a lambda inside the function can follow */
        } else if (has_parameters) {
            at += strcspn(at, ":"); /* qualifiers, and the mark of a clone */
        } else if (*++at != '<') {
            out->size = start; /* that was the return type */
        }
    }
    return false;
}

static void add_short_name(struct buffer *out, const char *name)
{
    size_t start = out->size;
    if (shorten(out, name))
        return;
    out->size = start;
    buffer_text(out, name);
}

void short_name(struct buffer *out, const char *name)
{
    for (const char *end; (end = strstr(name, OR)); name = end + strlen(OR)) {
        AUTO_FREE char *one = xstrndup(name, end - name);
        add_short_name(out, one);
        buffer_text(out, OR);
    }
    add_short_name(out, name);
}
