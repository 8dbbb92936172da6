#include "capture/probe/uprobe/names.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define CONST_WORD "const "
#define ABI_TAG "[abi:"

static const char *skip_spaces(const char *text)
{
    while (*text == ' ')
        text++;
    return text;
}

/* Where the type that starts at `text` meets its first `*` or `&`, or ends. */
static const char *end_of_base_type(const char *text)
{
    for (size_t depth = 0; *text && (depth || !strchr("*&,>)", *text)); text++) {
        if (*text == '<' || *text == '(')
            depth++;
        else if (*text == '>' || *text == ')')
            depth--;
    }
    return text;
}

char *name_respell(const char *pattern)
{
    static const char moved[] = {'c', 'o', 'n', 's', 't'};
    char *text = xstrdup(pattern);
    size_t length = strlen(CONST_WORD);
    /* From the right, so that no `const` is moved twice. */
    for (size_t i = strlen(text); i-- > 0;) {
        char *word = (char *)skip_spaces(text + i + 1);
        if (!strchr("(,<", text[i]) || !text_has_prefix(word, CONST_WORD))
            continue;
        size_t type_length = end_of_base_type(word + length) - (word + length);
        memmove(word, word + length, type_length);
        word[type_length] = ' ';
        memcpy(word + type_length + 1, moved, sizeof(moved));
    }
    return text;
}

/* What follows in `name`, if it starts with `pattern`; else NULL. Spaces do not count. */
static const char *after(const char *pattern, const char *name, bool skips_tags)
{
    for (;; pattern++, name++) {
        pattern = skip_spaces(pattern);
        name = skip_spaces(name);
        while (skips_tags && text_has_prefix(name, ABI_TAG) && strchr(name, ']'))
            name = skip_spaces(strchr(name, ']') + 1);
        if (!*pattern)
            return name;
        if (*pattern != *name)
            return NULL;
    }
}

/* Nothing, or a method's qualifiers; and before them, if allowed, the parameters. */
static bool is_only_signature(const char *rest, bool allows_parameters)
{
    if (allows_parameters && *rest == '(') {
        size_t depth = 0;
        do {
            depth += (*rest == '(') - (*rest == ')');
        } while (*++rest && depth);
    }
    return after(rest, "const&&", false) || after(rest, "&&", false);
}

/* The next space outside any brackets, or NULL. */
static const char *next_word(const char *text)
{
    int depth = 0;
    for (text = skip_spaces(text); *text && (depth || *text != ' '); text++)
        depth += (*text == '<' || *text == '(') - (*text == '>' || *text == ')');
    return *text ? text : NULL;
}

static bool is_shortened(const char *pattern, const char *name)
{
    size_t length = strlen(pattern);
    const char *last = length ? pattern + length - 1 : " ";
    for (const char *start = name; start; start = next_word(start)) {
        const char *rest = after(pattern, start, true);
        if (rest && (!*rest || (strchr(")>", *last) && is_only_signature(rest, *last == '>'))))
            return true;
        /* Only a template's name has its return type before it. */
        if (!strchr(pattern, '<'))
            break;
    }
    return false;
}

enum name_match name_match(const char *pattern, const char *name)
{
    const char *rest = after(pattern, name, false);
    if (rest && !*rest)
        return NAME_EQUALS;
    if (is_shortened(pattern, name))
        return NAME_IS_SHORTENED;
    return strpbrk(pattern, "*?[") && !fnmatch(pattern, name, 0) ? NAME_FITS_GLOB : NAME_DIFFERS;
}
