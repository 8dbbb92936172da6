#include "symbol/jitdump.h"

#include "base/bytes.h"
#include "base/clock.h"

#define V8_HEADER_PADDING 0xdeadbeef
#define SAME_FILE "\xff"

enum {
    MAGIC = 0x4a695444,
    FLAG_ARCH_TIMESTAMP = 1,
    MAX_RECORD_BYTES = 64 << 20,
    /* V8 adds the size of the ELF header that `perf inject` will put before the code. */
    V8_LINE_BIAS = 0x40,
};

enum record_kind {
    CODE_LOAD,
    CODE_MOVE,
    DEBUG_INFO,
};

struct file_header {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
    uint32_t machine;
    uint32_t padding;
    uint32_t pid;
    uint64_t time;
    uint64_t flags;
};

struct record_header {
    uint32_t kind;
    uint32_t size;
    uint64_t time;
};

struct load_record {
    uint32_t pid;
    uint32_t tid;
    uint64_t mapped_address;
    uint64_t address;
    uint64_t size;
    uint64_t serial;
};

struct move_record {
    uint32_t pid;
    uint32_t tid;
    uint64_t mapped_address;
    uint64_t old_address;
    uint64_t address;
    uint64_t size;
    uint64_t serial;
};

void jitdump_deinit(struct jitdump *dump)
{
    buffer_deinit(&dump->lines);
    v8_scripts_deinit(&dump->scripts);
    *dump = (struct jitdump){0};
}

static int compare_offsets(const void *a, const void *b)
{
    return COMPARE(((const struct jit_line *)a)->offset, ((const struct jit_line *)b)->offset);
}

/* Whether a line of this code comes next, or else the padding that ends the record. */
static bool is_after_v8_file(struct cursor table, const struct jit_code *code, bool is_last)
{
    if (!is_last)
        return cursor_u64(&table) - V8_LINE_BIAS - code->start <= code->size && !table.failed;
    if (cursor_left(&table) >= sizeof(uint64_t))
        return false;
    while (cursor_left(&table)) {
        if (cursor_u8(&table))
            return false;
    }
    return true;
}

/* One of V8's damaged names has zeros inside, so only what follows shows where it ends. */
static struct bytes read_file_name(const struct jitdump *dump, struct cursor *table,
                                   const struct jit_code *code, bool is_last)
{
    size_t start = table->position;
    while (cursor_string(table)) {
        if (!dump->is_v8 || is_after_v8_file(*table, code, is_last))
            return (struct bytes){table->data + start, table->position - 1 - start};
    }
    return (struct bytes){0};
}

/* A damaged table costs its code only the lines. */
static void add_lines(struct jitdump *dump, struct jit_code *code, struct jit_index *index)
{
    struct cursor table = cursor_over(buffer_bytes(&dump->lines));
    if (cursor_u64(&table) != code->start)
        return;

    dump->lines.size = 0;
    code->first_line = index->lines.count;
    const char *file = NULL;
    for (uint64_t left = cursor_u64(&table); left && !table.failed; left--) {
        uint64_t offset = cursor_u64(&table) - (dump->is_v8 ? V8_LINE_BIAS : 0) - code->start;
        uint32_t line = cursor_u32(&table);
        cursor_skip(&table, sizeof(uint32_t)); /* the column */
        struct bytes name = read_file_name(dump, &table, code, left == 1);
        if (!bytes_are(name, SAME_FILE)) {
            if (dump->is_v8)
                name = v8_scripts_repair(&dump->scripts, code->name, name);
            file = name.size ? jit_index_string(index, name) : NULL;
        }
        if (offset > UINT32_MAX)
            cursor_fail(&table);
        /* With inlining, a line without its file would seem to be in the function's own. */
        vector_push(&index->lines, (struct jit_line){offset, file ? line : 0, file});
    }

    if (table.failed)
        index->lines.count = code->first_line;
    code->line_count = index->lines.count - code->first_line;
    if (code->line_count)
        qsort(index->lines.items + code->first_line, code->line_count, sizeof(struct jit_line),
              compare_offsets);
}

static struct error *on_load(struct jitdump *dump, struct cursor *body, struct jit_span arrival,
                             struct jit_index *index)
{
    struct load_record load;
    cursor_read(body, &load, sizeof(load));
    const char *name = cursor_string(body);
    if (!name || load.size > UINT32_MAX)
        return error_new("a record of new code is damaged");

    struct jit_code code = {
        .start = load.address,
        .size = load.size,
        .name = jit_index_text(index, name),
        .arrival = arrival,
    };
    if (dump->is_v8)
        v8_scripts_learn(&dump->scripts, code.name);
    add_lines(dump, &code, index);
    return jit_index_add(index, code);
}

static void on_lines(struct jitdump *dump, const struct cursor *body)
{
    dump->lines.size = 0;
    buffer_append(&dump->lines, body->data, body->size);
}

static struct error *on_move(struct cursor *body, struct jit_span arrival, struct jit_index *index)
{
    struct move_record move;
    if (!cursor_read(body, &move, sizeof(move)) || move.size > UINT32_MAX)
        return error_new("a record of moved code is damaged");

    const struct jit_code *old = jit_index_find(index, move.old_address, UINT64_MAX).code;
    if (!old)
        return NULL;
    struct jit_code code = *old;
    code.start = move.address;
    code.size = move.size;
    code.arrival = arrival;
    return jit_index_add(index, code);
}

static struct error *parse_header(struct jitdump *dump, struct cursor *input)
{
    struct cursor ahead = *input;
    struct file_header header;
    if (!cursor_read(&ahead, &header, sizeof(header)))
        return NULL;
    if (header.magic != MAGIC || header.size < sizeof(header) || header.size > MAX_RECORD_BYTES)
        return error_new("not a little-endian jitdump file");
    if (header.size > cursor_left(input))
        return NULL;

    cursor_skip(input, header.size);
    dump->has_header = true;
    dump->has_foreign_clock = header.flags & FLAG_ARCH_TIMESTAMP;
    dump->is_v8 = header.padding == V8_HEADER_PADDING;
    return NULL;
}

struct error *jitdump_parse(struct jitdump *dump, struct cursor *input, struct jit_span written,
                            struct jit_index *index)
{
    if (!dump->has_header)
        TRY(parse_header(dump, input));

    uint64_t now_ns = clock_now_ns();
    while (dump->has_header) {
        struct cursor ahead = *input;
        struct record_header header;
        if (!cursor_read(&ahead, &header, sizeof(header)))
            break;
        if (header.size < sizeof(header) || header.size > MAX_RECORD_BYTES)
            return error_new("a record claims a size of %u bytes", header.size);
        struct cursor body = cursor_over(cursor_bytes(&ahead, header.size - sizeof(header)));
        if (!body.data)
            break;
        *input = ahead;

        uint64_t time_ns = header.time - dump->clock_offset_ns;
        bool is_timed = !dump->has_foreign_clock && header.time && time_ns <= now_ns;
        struct jit_span arrival = is_timed ? (struct jit_span){time_ns, time_ns} : written;
        if (header.kind == CODE_LOAD)
            TRY(on_load(dump, &body, arrival, index));
        else if (header.kind == CODE_MOVE)
            TRY(on_move(&body, arrival, index));
        else if (header.kind == DEBUG_INFO)
            on_lines(dump, &body);
    }
    return NULL;
}
