#include "object/go/function.h"

enum {
    MAX_STRING_BYTES = 1 << 16,
    MAX_RUNS_BYTES = 1 << 20,
    FLAG_TOP_FRAME = 1 << 0,
    FLAG_WRITES_SP = 1 << 1,
    PCDATA_INLINE_INDEXES = 2,
    FUNCDATA_INLINE_TREE = 3,
};

/* Go 1.18 replaced the table's addresses by offsets of half the size. */
static size_t place_size(const struct pclntab *table)
{
    return table->format == PCLNTAB_GO_1_16 ? sizeof(uint64_t) : sizeof(uint32_t);
}

static uint64_t read_place(const struct pclntab *table, struct cursor *cursor)
{
    return table->format == PCLNTAB_GO_1_16 ? cursor_u64(cursor) : cursor_u32(cursor);
}

static struct cursor index_entry(const struct pclntab *table, uint64_t index)
{
    return cursor_at(table->functions, index * 2 * place_size(table));
}

static uint64_t start_of(const struct pclntab *table, uint64_t index)
{
    struct cursor entry = index_entry(table, index);
    return table->text_start + read_place(table, &entry);
}

uint32_t go_function_index(const struct pclntab *table, uint64_t address)
{
    uint32_t index = 0;
    for (uint32_t count = table->function_count; count > 1; count -= count / 2) {
        if (start_of(table, index + count / 2) <= address)
            index += count / 2;
    }
    return index;
}

/* A record ends with two arrays: places of more values, and places of extra data. */
static void read_inline_places(const struct pclntab *table, struct cursor *record,
                               uint64_t pcdata_count, uint8_t funcdata_count,
                               struct go_function *function)
{
    struct bytes pcdata = cursor_bytes(record, pcdata_count * sizeof(uint32_t));
    struct cursor indexes = cursor_at(pcdata, PCDATA_INLINE_INDEXES * sizeof(uint32_t));
    function->inline_indexes = cursor_u32(&indexes);
    if (funcdata_count <= FUNCDATA_INLINE_TREE)
        return;

    size_t size = place_size(table);
    cursor_skip(record, -record->position % size + FUNCDATA_INLINE_TREE * size);
    uint64_t tree = read_place(table, record);
    if (tree != (table->format == PCLNTAB_GO_1_16 ? 0 : UINT32_MAX))
        function->inline_tree = tree;
}

bool go_function_read(const struct pclntab *table, uint32_t index, struct go_function *function)
{
    if (index >= table->function_count)
        return false;
    *function = (struct go_function){.start = start_of(table, index),
                                     .end = start_of(table, (uint64_t)index + 1),
                                     .inline_tree = GO_NO_INLINE_TREE};

    struct cursor record = index_entry(table, index);
    read_place(table, &record);
    cursor_seek(&record, read_place(table, &record));

    if (table->text_start + read_place(table, &record) != function->start)
        return false;
    function->name = go_string_at(table->names, cursor_u32(&record));
    cursor_skip(&record, 2 * sizeof(uint32_t)); /* size of arguments, deferreturn */
    function->frame_sizes = cursor_u32(&record);
    function->file_numbers = cursor_u32(&record);
    function->lines = cursor_u32(&record);
    uint32_t pcdata_count = cursor_u32(&record);
    function->first_file = cursor_u32(&record);
    if (table->format >= PCLNTAB_GO_1_20)
        function->start_line = cursor_u32(&record);
    cursor_u8(&record); /* an id whose meaning changes between releases */
    uint8_t flags = cursor_u8(&record);
    function->is_top_frame = flags & FLAG_TOP_FRAME;
    function->writes_sp = flags & FLAG_WRITES_SP;
    cursor_u8(&record); /* padding */
    uint8_t funcdata_count = cursor_u8(&record);

    read_inline_places(table, &record, pcdata_count, funcdata_count, function);
    return !record.failed && function->name && function->start <= function->end;
}

bool go_function_at(const struct pclntab *table, uint64_t address, struct go_function *function)
{
    return go_function_read(table, go_function_index(table, address), function) &&
           address >= function->start && address < function->end;
}

const char *go_string_at(struct bytes strings, uint64_t place)
{
    strings.size = MIN(strings.size, place + MAX_STRING_BYTES);
    struct cursor cursor = cursor_at(strings, place);
    const char *text = cursor_string(&cursor);
    return text && *text ? text : NULL;
}

struct go_run go_run_before(const struct pclntab *table, const struct go_function *function,
                            uint32_t place)
{
    struct bytes runs = table->values;
    runs.size = place ? MIN(runs.size, (uint64_t)place + MAX_RUNS_BYTES) : 0;
    return (struct go_run){.cursor = cursor_at(runs, place),
                           .instruction_unit = table->instruction_unit,
                           .value = -1,
                           .end = function->start};
}

bool go_run_next(struct go_run *run)
{
    /* The change of value has its sign in the lowest bit. No change ends all but the first run. */
    uint32_t change = cursor_uleb(&run->cursor);
    if (!change && run->started)
        cursor_fail(&run->cursor);
    uint32_t length = cursor_uleb(&run->cursor);
    if (!length)
        return false;

    run->started = true;
    run->value = (int32_t)((uint32_t)run->value + (change >> 1 ^ -(change & 1)));
    run->end += (uint64_t)length * run->instruction_unit;
    return true;
}
