#include "push/pyroscope_name.h"

#include <ctype.h>

#include "base/text.h"
#include "format/resource.h"

enum {
    MAX_KEY_BYTES = 1024,
    MAX_VALUE_BYTES = 2048,
};

static void replace_all_but(char *text, const char *allowed_marks)
{
    for (; *text; text++) {
        if (!isascii(*text) || (!isalnum((unsigned char)*text) && !strchr(allowed_marks, *text)))
            *text = '_';
    }
}

/* The server drops keys that start with two underscores. The caller frees it. */
static char *legal_key(const char *key)
{
    AUTO_FREE char *legal = xformat("%s%s", !*key || isdigit((unsigned char)*key) ? "_" : "", key);
    replace_all_but(legal, "");
    return xstrndup(legal + MAX(strspn(legal, "_"), 1) - 1, MAX_KEY_BYTES);
}

/* The syntax has no escapes, and the server trims white space. The caller frees it. */
static char *legal_value(const char *value)
{
    AUTO_BUFFER struct buffer text = {0};
    text_printable(&text, value + strspn(value, " "));
    if (text.size > MAX_VALUE_BYTES)
        text.size = text_boundary(buffer_string(&text), MAX_VALUE_BYTES);

    char *legal = xstrdup(text.size ? buffer_string(&text) : "_");
    for (char *at = legal; (at = strpbrk(at, ",{}"));)
        *at = '_';
    return legal;
}

static void append_encoded(struct buffer *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (isascii(*at) && (isalnum(*at) || strchr("-._", *at)))
            buffer_u8(out, *at);
        else
            buffer_format(out, "%%%02X", *at);
    }
}

void pyroscope_name(const resource_labels *labels, struct buffer *out)
{
    CLEANUP(resource_labels_release) resource_labels legal = {0};
    vector_for_each (label, labels) {
        AUTO_FREE char *key = legal_key(label->key);
        AUTO_FREE char *value = legal_value(label->value);
        if (legal.count < PYROSCOPE_MAX_LABELS || resource_labels_find(&legal, key))
            resource_labels_put(&legal, key, value);
    }

    /* The label is what counts, and may hold more than the name before the brace. */
    AUTO_BUFFER struct buffer name = {0};
    buffer_text(&name, legal.count ? legal.items[0].value : "_");
    replace_all_but(buffer_string(&name), "-./");
    for (size_t i = 0; i < legal.count; i++)
        buffer_format(&name, "%c%s=%s", i ? ',' : '{', legal.items[i].key, legal.items[i].value);
    buffer_u8(&name, '}');
    append_encoded(out, buffer_string(&name));
}
