#include "symbol/jit_index.h"

/*
 * Code is filed in the smallest of several bucket sizes that it fits, so it touches at most two
 * buckets. Each bucket is a chain, newest first.
 */
enum {
    FIRST_SHIFT = 8,
    SHIFT_STEP = 3,
    LEVELS = 9, /* the last one's buckets take any 32-bit size */
    MAX_CHAIN_STEPS = 4096,
    MAX_COVERING_PIECES = 64, /* code that more have overwritten is kept */
    MAX_INDEX_MEGABYTES = 512,
};

static unsigned shift_of(unsigned level)
{
    return FIRST_SHIFT + level * SHIFT_STEP;
}

static uint64_t bucket_key(unsigned level, uint64_t bucket)
{
    return bucket * LEVELS + level;
}

void jit_index_deinit(struct jit_index *index)
{
    vector_deinit(&index->codes);
    vector_deinit(&index->lines);
    intern_deinit(&index->strings);
    table_deinit(&index->buckets);
}

const char *jit_index_string(struct jit_index *index, struct bytes text)
{
    size_t known = intern_count(&index->strings);
    uint32_t id = intern_add(&index->strings, text.data, text.size);
    if (id == known)
        index->string_bytes += text.size + sizeof(struct bytes) + sizeof(struct table_entry);
    return intern_string(&index->strings, id);
}

size_t jit_index_bytes(const struct jit_index *index)
{
    return index->codes.count * sizeof(struct jit_code) + index->string_bytes +
           index->lines.count * sizeof(struct jit_line);
}

static void insert(struct jit_index *index, struct jit_code code)
{
    unsigned level = 0;
    while (code.size > UINT64_C(1) << shift_of(level))
        level++;
    uint64_t first = code.start >> shift_of(level);
    uint64_t last = (code.start + code.size - 1) >> shift_of(level);
    for (uint64_t bucket = first; bucket <= last; bucket++) {
        code.older[bucket - first] = table_get(&index->buckets, bucket_key(level, bucket));
        table_set(&index->buckets, bucket_key(level, bucket), index->codes.count + 1);
    }

    vector_push(&index->codes, code);
    index->levels_used |= 1U << level;
    index->latest_ns = MAX(index->latest_ns, code.arrival.latest_ns);
}

struct error *jit_index_add(struct jit_index *index, struct jit_code code)
{
    if (jit_index_bytes(index) >> 20 >= MAX_INDEX_MEGABYTES)
        return error_new("its names pass the limit of %d MB", MAX_INDEX_MEGABYTES);
    if (code.size && code.start + code.size >= code.start)
        insert(index, code);
    return NULL;
}

/* Goes through the code that covers one address, newest first, by merging the levels' chains. */
struct history {
    const struct jit_index *index;
    uint64_t address;
    uint32_t heads[LEVELS];
    size_t steps;
};

static const struct jit_code *history_next(struct history *history)
{
    while (history->steps++ < MAX_CHAIN_STEPS) {
        unsigned newest = 0;
        for (unsigned level = 1; level < LEVELS; level++) {
            if (history->heads[level] > history->heads[newest])
                newest = level;
        }
        if (!history->heads[newest])
            break;

        const struct jit_code *code = &history->index->codes.items[history->heads[newest] - 1];
        unsigned shift = shift_of(newest);
        history->heads[newest] = code->older[(history->address >> shift) - (code->start >> shift)];
        if (history->address - code->start < code->size)
            return code;
    }
    return NULL;
}

struct jit_match jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time_ns)
{
    struct history history = {.index = index, .address = address};
    for (unsigned level = 0; level < LEVELS; level++) {
        if (index->levels_used & 1U << level)
            history.heads[level] =
                table_get(&index->buckets, bucket_key(level, address >> shift_of(level)));
    }

    struct jit_match match = {.index = index};
    for (const struct jit_code *code; (code = history_next(&history));) {
        if (!match.code || match.is_later) {
            match.code = code;
            match.is_later = code->arrival.earliest_ns > time_ns;
        } else if (code->name != match.code->name) {
            match.rival = code;
            break;
        }
        if (code->arrival.latest_ns <= time_ns)
            break;
    }
    return history.steps > MAX_CHAIN_STEPS && match.is_later ? (struct jit_match){0} : match;
}

const struct jit_line *jit_match_line(const struct jit_match *match, uint64_t address)
{
    const struct jit_code *code = match->code;
    const struct jit_line *lines = match->index->lines.items;
    size_t low = code->first_line;
    for (size_t high = low + code->line_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (lines[middle].offset <= address - code->start)
            low = middle + 1;
        else
            high = middle;
    }
    return low > code->first_line ? &lines[low - 1] : NULL;
}

static bool covers(const struct jit_index *index, const struct jit_code *code)
{
    uint64_t address = code->start;
    for (size_t i = 0; i < MAX_COVERING_PIECES && address < code->start + code->size; i++) {
        const struct jit_code *piece = jit_index_find(index, address, UINT64_MAX).code;
        if (!piece)
            return false;
        address = piece->start + piece->size;
    }
    return address >= code->start + code->size;
}

const char *jit_index_text(struct jit_index *index, const char *text)
{
    return text ? jit_index_string(index, (struct bytes){(const uint8_t *)text, strlen(text)})
                : NULL;
}

/* Code that was moved shares its lines, so `places` has where those were copied to, + 1. */
static void copy_code(struct jit_index *into, const struct jit_index *from, struct jit_code code,
                      struct table *places)
{
    if (code.line_count && !table_get(places, code.first_line)) {
        table_set(places, code.first_line, into->lines.count + 1);
        for (size_t i = 0; i < code.line_count; i++) {
            struct jit_line line = from->lines.items[code.first_line + i];
            line.file = jit_index_text(into, line.file);
            vector_push(&into->lines, line);
        }
    }
    code.first_line = code.line_count ? table_get(places, code.first_line) - 1 : 0;
    code.name = jit_index_text(into, code.name);
    insert(into, code);
}

void jit_index_prune(struct jit_index *index, uint64_t time_ns)
{
    CLEANUP(jit_index_deinit) struct jit_index old = *index;
    CLEANUP(jit_index_deinit) struct jit_index newer = {0};
    for (size_t i = old.codes.count; i--;) {
        struct jit_code *code = &old.codes.items[i];
        if (covers(&newer, code))
            code->size = 0;
        else if (code->arrival.latest_ns <= time_ns)
            insert(&newer, *code);
    }

    *index = (struct jit_index){0};
    AUTO_TABLE struct table places = {0};
    vector_for_each (code, &old.codes) {
        if (code->size)
            copy_code(index, &old, *code, &places);
    }
}
