#include "symbol/perf_map.h"

#include <ctype.h>

#include "base/hex.h"

enum {
    MAX_LINE_BYTES = 1 << 20
};

/* What the lines of one piece of the file have in common. */
struct piece {
    struct perf_map *map;
    struct jit_span written;
    struct jit_index *index;
};

void perf_map_deinit(struct perf_map *map)
{
    text_reader_deinit(&map->lines);
    *map = (struct perf_map){0};
}

static bool skip_blanks(struct cursor *line)
{
    size_t start = line->position;
    while (cursor_left(line) && isblank(line->data[line->position]))
        line->position++;
    return line->position > start;
}

static struct error *parse_line(void *context, struct bytes text)
{
    const struct piece *piece = context;
    struct perf_map *map = piece->map;
    while (text.size && isspace(text.data[text.size - 1]))
        text.size--;
    struct cursor line = cursor_over(text);
    skip_blanks(&line);
    if (!cursor_left(&line))
        return NULL;

    uint64_t start;
    uint64_t size;
    if (!hex_read(&line, &start) || !skip_blanks(&line) || !hex_read(&line, &size) ||
        !skip_blanks(&line) || size > UINT32_MAX) {
        if (!map->first_bad_line) {
            map->first_bad_line = map->lines.line_number;
            map->bad_line_has_nul = memchr(text.data, 0, text.size);
        }
        return NULL;
    }
    const char *name = jit_index_string(piece->index, cursor_bytes(&line, cursor_left(&line)));
    return jit_index_add(
        piece->index,
        (struct jit_code){.start = start, .size = size, .name = name, .arrival = piece->written});
}

struct error *perf_map_parse(struct perf_map *map, struct cursor *input, struct jit_span written,
                             struct jit_index *index)
{
    /* A runtime writes names as they are, and a file truncated under it begins with NULs. */
    map->lines.keeps_controls = true;
    map->lines.max_line_bytes = MAX_LINE_BYTES;
    return text_reader_feed(&map->lines, cursor_bytes(input, cursor_left(input)), false, parse_line,
                            &(struct piece){map, written, index});
}
