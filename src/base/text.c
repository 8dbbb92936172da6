#include "base/text.h"

#include <ctype.h>
#include <utf8proc.h>

#include "base/hex.h"

enum {
    MAX_COMPARED_LENGTH = 64,
    MAX_CHARACTER_BYTES = 4,
};

/* Controls, line separators, direction overrides, and the two characters that XML forbids. */
static bool is_unprintable(int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The length of the character at `text`, or 0 if it is not UTF-8. */
static size_t decode(const char *text, int32_t *code)
{
    ssize_t available = (ssize_t)strnlen(text, MAX_CHARACTER_BYTES);
    ssize_t length = utf8proc_iterate((const uint8_t *)text, available, code);
    return MAX(length, 0);
}

static void escape(struct buffer *out, const char *text, bool keep_controls)
{
    const char *clean = text;
    while (*text) {
        if (*text >= ' ' && *text <= '~') {
            text++;
            continue;
        }
        int32_t code;
        size_t length = decode(text, &code);
        if (length && (keep_controls || !is_unprintable(code))) {
            text += length;
            continue;
        }

        char escaped[] = "\\xNN";
        hex_encode(escaped + 2, (const uint8_t *)text, 1);
        buffer_append(out, clean, text - clean);
        buffer_text(out, escaped);
        clean = ++text;
    }
    buffer_append(out, clean, text - clean);
}

void text_printable(struct buffer *out, const char *text)
{
    escape(out, text, false);
}

void text_utf8(struct buffer *out, const char *text)
{
    escape(out, text, true);
}

void text_markup(struct buffer *out, const char *text)
{
    static const char special[] = "<>&\"'";
    static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
    AUTO_BUFFER struct buffer printable = {0};
    text_printable(&printable, text);

    for (const char *rest = buffer_string(&printable); *rest;) {
        size_t plain = strcspn(rest, special);
        buffer_append(out, rest, plain);
        rest += plain;
        if (*rest)
            buffer_text(out, entities[strchr(special, *rest++) - special]);
    }
}

void text_shell_word(struct buffer *out, const char *text)
{
    bool is_plain = *text;
    for (const char *at = text; *at; at++)
        is_plain &= isalnum((uint8_t)*at) || strchr("%+,-./:=@_", *at);
    if (is_plain) {
        buffer_text(out, text);
        return;
    }

    buffer_u8(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buffer_text(out, "'\\'");
        buffer_u8(out, *text);
    }
    buffer_u8(out, '\'');
}

size_t text_boundary(const char *text, size_t limit)
{
    size_t length = limit;
    while (length && limit - length < MAX_CHARACTER_BYTES - 1 && is_continuation(text[length]))
        length--;
    return length;
}

/* utf8proc gives a spacing mark, such as most Indic vowel signs, no cell. Terminals give it one. */
static size_t cells_of(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_MC ? 1 : utf8proc_charwidth(code);
}

/* How many bytes of `text` fit into `limit` cells, and how many cells they take. */
static size_t measure(const char *text, size_t limit, size_t *cells)
{
    size_t size = 0;
    for (*cells = 0; text[size];) {
        int32_t code = (uint8_t)text[size];
        size_t length = isascii(code) ? 1 : decode(text + size, &code);
        size_t width = length > 1 ? cells_of(code) : 1;
        if (width > limit - *cells)
            break;
        *cells += width;
        size += MAX(length, 1);
    }
    return size;
}

size_t text_width(const char *text)
{
    size_t cells;
    measure(text, SIZE_MAX, &cells);
    return cells;
}

size_t text_fit(struct buffer *out, const char *text, size_t width)
{
    size_t cells;
    size_t size = measure(text, width, &cells);
    if (!text[size] || !width) {
        buffer_append(out, text, size);
        return cells;
    }

    buffer_append(out, text, measure(text, width - 1, &cells));
    buffer_text(out, "…");
    return cells + 1;
}

static bool same_letter(char a, char b)
{
    return tolower((uint8_t)a) == tolower((uint8_t)b);
}

size_t text_distance(const char *a, const char *b)
{
    size_t rows = strlen(a);
    size_t columns = strlen(b);
    if (MAX(rows, columns) > MAX_COMPARED_LENGTH)
        return strcasecmp(a, b) ? MAX(rows, columns) : 0;

    uint8_t cost[MAX_COMPARED_LENGTH + 1][MAX_COMPARED_LENGTH + 1] = {0};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

bool text_has_prefix(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

bool text_has_shape(const char *text, const char *shape, int (*is_digit)(int))
{
    for (; *shape; shape++, text++) {
        if (*shape == '0' ? !is_digit((uint8_t)*text) : *text != *shape)
            return false;
    }
    return true;
}

bool text_has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && !strcasecmp(text + length - strlen(suffix), suffix);
}
