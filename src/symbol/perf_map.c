#include "symbol/perf_map.h"

#include <ctype.h>

#include "base/text.h"

enum {
    MAX_LINE_BYTES = 1 << 20
};

static bool skip_text(struct cursor *line, const char *text)
{
    size_t size = strlen(text);
    if (cursor_left(line) < size || memcmp(line->data + line->position, text, size) != 0)
        return false;
    cursor_skip(line, size);
    return true;
}

static bool skip_blanks(struct cursor *line)
{
    size_t start = line->position;
    while (cursor_left(line) && isblank(line->data[line->position]))
        line->position++;
    return line->position > start;
}

/* Takes the blanks after the number too. */
static bool read_hex(struct cursor *line, uint64_t *value)
{
    if (!skip_text(line, "0x"))
        skip_text(line, "0X");

    size_t start = line->position;
    for (*value = 0; cursor_left(line) && isxdigit(line->data[line->position]);) {
        int digit = tolower(cursor_u8(line));
        if (*value > UINT64_MAX / 16)
            return false;
        *value = *value * 16 + (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return line->position > start && skip_blanks(line);
}

static struct error *parse_line(struct perf_map *map, struct bytes text, struct jit_span written,
                                struct jit_index *index)
{
    while (text.size && isspace(text.data[text.size - 1]))
        text.size--;
    struct cursor line = cursor_over(text);
    if (!map->line_count++)
        skip_text(&line, TEXT_BYTE_ORDER_MARK);
    skip_blanks(&line);
    if (!cursor_left(&line))
        return NULL;

    uint64_t start;
    uint64_t size;
    if (!read_hex(&line, &start) || !read_hex(&line, &size) || size > UINT32_MAX) {
        if (!map->first_bad_line)
            map->first_bad_line = map->line_count;
        return NULL;
    }
    const char *name = jit_index_string(index, cursor_bytes(&line, cursor_left(&line)));
    return jit_index_add(
        index, (struct jit_code){.start = start, .size = size, .name = name, .arrival = written});
}

struct error *perf_map_parse(struct perf_map *map, struct cursor *input, struct jit_span written,
                             struct jit_index *index)
{
    while (cursor_left(input)) {
        const uint8_t *start = input->data + input->position;
        const uint8_t *end = memchr(start, '\n', cursor_left(input));
        if ((end ? (size_t)(end - start) : cursor_left(input)) > MAX_LINE_BYTES)
            return error_new("line %zu is longer than the limit of %d bytes", map->line_count + 1,
                             MAX_LINE_BYTES);
        if (!end)
            break;
        TRY(parse_line(map, cursor_bytes(input, end + 1 - start), written, index));
    }
    return NULL;
}
