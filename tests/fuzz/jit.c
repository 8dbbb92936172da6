/* Perf maps and jitdump files, read in two pieces as if they grew, and the index made of them. */
#include "fuzz.h"
#include "symbol/jitdump.h"
#include "symbol/perf_map.h"

enum {
    PIECES = 2,
    PIECE_NS = 1000,
    MAX_LOOKUPS = 32,
};

static void look_up(const struct jit_index *index, uint64_t address, uint64_t time_ns)
{
    struct jit_match match = jit_index_find(index, address, time_ns);
    if (!match.code)
        return;

    REQUIRE(address - match.code->start < match.code->size);
    fuzz_touch_text(match.code->name);
    const struct jit_line *line = jit_match_line(&match, address);
    if (line)
        fuzz_touch_text(line->file);
}

static char *last_name_at(const struct jit_index *index, uint64_t address)
{
    const struct jit_code *code = jit_index_find(index, address, UINT64_MAX).code;
    return xformat("%s", code ? code->name : "");
}

static void prune(struct jit_index *index)
{
    uint64_t address = index->codes.items[index->codes.count / 2].start;
    AUTO_FREE char *before = last_name_at(index, address);
    jit_index_prune(index, UINT64_MAX);
    AUTO_FREE char *after = last_name_at(index, address);
    REQUIRE(!strcmp(before, after));
    look_up(index, address, UINT64_MAX);
}

static void follow(struct bytes input, bool is_dump)
{
    CLEANUP(jit_index_deinit) struct jit_index index = {0};
    CLEANUP(jitdump_deinit) struct jitdump dump = {0};
    CLEANUP(perf_map_deinit) struct perf_map map = {0};
    struct cursor cursor = cursor_over(input);
    AUTO_ERROR struct error *error = NULL;
    for (uint64_t piece = 1; piece <= PIECES && !error; piece++) {
        struct jit_span written = {(piece - 1) * PIECE_NS, piece * PIECE_NS};
        cursor.size = input.size * piece / PIECES;
        error = is_dump ? jitdump_parse(&dump, &cursor, written, &index)
                        : perf_map_parse(&map, &cursor, written, &index);
    }

    for (size_t i = 0; i < MIN(index.codes.count, MAX_LOOKUPS); i++) {
        const struct jit_code *code = &index.codes.items[i];
        look_up(&index, code->start, 0);
        look_up(&index, code->start + code->size / 2, code->arrival.earliest_ns);
        look_up(&index, code->start + code->size, UINT64_MAX);
    }
    if (index.codes.count)
        prune(&index);
}

void fuzz_jitdump(struct bytes input)
{
    follow(input, true);
}

void fuzz_perf_map(struct bytes input)
{
    follow(input, false);
}
