#include "base/text.h"

#include <ctype.h>

enum {
    MAX_COMPARED_LENGTH = 64
};

struct range {
    uint32_t first;
    uint32_t last;
};

/* Controls, line separators, direction overrides, and the two characters that XML forbids. */
static const struct range unprintable[] = {
    {0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {0xfffe, 0xffff},
};
static const struct range combining[] = {{0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}};
static const struct range wide[] = {
    {0x1100, 0x115f}, {0x2e80, 0xa4cf},   {0xac00, 0xd7a3},   {0xf900, 0xfaff},
    {0xff00, 0xff60}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd},
};

static bool is_among(uint32_t code, const struct range *ranges, size_t count)
{
    for (size_t i = 0; i < count && code >= ranges[i].first; i++) {
        if (code <= ranges[i].last)
            return true;
    }
    return false;
}

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The length of the character at `text`, or 0 if it is no UTF-8. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = *text;
    *code = lead;
    if (lead < 0x80)
        return 1;
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;

    size_t length = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    *code &= 0x7f >> length;
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(text[i]))
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

static void escape(struct buffer *out, const char *text, bool keep_controls)
{
    static const char digits[] = "0123456789abcdef";
    const char *clean = text;
    while (*text) {
        if (*text >= ' ' && *text <= '~') {
            text++;
            continue;
        }
        uint32_t code;
        size_t length = decode(text, &code);
        if (length && (keep_controls || !is_among(code, unprintable, ARRAY_SIZE(unprintable)))) {
            text += length;
            continue;
        }

        uint8_t byte = *text;
        char escaped[] = {'\\', 'x', digits[byte >> 4], digits[byte & 0xf]};
        buffer_append(out, clean, text - clean);
        buffer_append(out, escaped, sizeof(escaped));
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
    while (length && limit - length < 3 && is_continuation(text[length]))
        length--;
    return length;
}

/* How many bytes of `text` fit into `limit` cells, and how many cells they take. */
static size_t measure(const char *text, size_t limit, size_t *cells)
{
    size_t size = 0;
    for (*cells = 0; text[size];) {
        uint32_t code;
        size_t length = decode(text + size, &code);
        size_t width = 1 + is_among(code, wide, ARRAY_SIZE(wide)) -
                       is_among(code, combining, ARRAY_SIZE(combining));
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
