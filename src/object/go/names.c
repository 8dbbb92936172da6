/* Names an address from a pclntab. */
#include "object/go/function.h"

enum {
    MAX_RUNS_PER_ADDRESS = 1 << 20
};

/* Where an entry of an inline tree has the callee's name; the call's place follows it. */
struct inline_layout {
    uint8_t size;
    uint8_t name_at;
};

static const struct inline_layout inline_layouts[] = {
    [PCLNTAB_GO_1_16] = {20, 12},
    [PCLNTAB_GO_1_18] = {20, 12},
    [PCLNTAB_GO_1_20] = {16, 4},
};

struct lookup {
    const struct pclntab *table;
    struct go_function function;
    uint64_t address;
    uint32_t runs_left;
};

/* Negative if there is none. */
static int32_t value_of(struct lookup *lookup, uint32_t place)
{
    struct go_run run = go_run_before(lookup->table, &lookup->function, place);
    for (; lookup->runs_left && go_run_next(&run); lookup->runs_left--) {
        if (lookup->address < run.end)
            return run.value;
    }
    return -1;
}

static struct pclntab_name source_position(struct lookup *lookup)
{
    int32_t line = value_of(lookup, lookup->function.lines);
    int32_t number = value_of(lookup, lookup->function.file_numbers);
    if (line < 0 || number < 0)
        return (struct pclntab_name){0};

    uint64_t index = (uint64_t)lookup->function.first_file + number;
    struct cursor entry = cursor_at(lookup->table->units, index * sizeof(uint32_t));
    const char *file = go_string_at(lookup->table->files, cursor_u32(&entry));
    return (struct pclntab_name){.file = entry.failed ? NULL : file, .line = line};
}

/* If the address is in inlined code, names that, and moves the address to its call. */
static const char *leave_inlined_call(struct lookup *lookup, uint32_t *start_line)
{
    const struct pclntab *table = lookup->table;
    int32_t index = value_of(lookup, lookup->function.inline_indexes);
    if (index < 0 || !lookup->function.inline_tree)
        return NULL;

    struct inline_layout layout = inline_layouts[table->format];
    struct cursor entry = cursor_at(object_bytes_at(table->object, lookup->function.inline_tree),
                                    (uint64_t)index * layout.size + layout.name_at);
    const char *name = go_string_at(table->names, cursor_u32(&entry));
    lookup->address = lookup->function.start + cursor_u32(&entry);
    if (table->format >= PCLNTAB_GO_1_20)
        *start_line = cursor_u32(&entry);
    return entry.failed ? NULL : name;
}

bool pclntab_find(const struct pclntab *table, uint64_t address, struct pclntab_match *match)
{
    /* Padding, and C code between Go's functions, have no frame size. */
    struct lookup lookup = {.table = table, .address = address, .runs_left = MAX_RUNS_PER_ADDRESS};
    if (!go_function_at(table, address, &lookup.function) ||
        value_of(&lookup, lookup.function.frame_sizes) < 0)
        return false;

    struct pclntab_name *end = match->names + PCLNTAB_MAX_NAMES;
    struct pclntab_name *name = end;
    do {
        *--name = source_position(&lookup);
        name->function =
            name > match->names ? leave_inlined_call(&lookup, &name->start_line) : NULL;
    } while (name->function);
    name->function = lookup.function.name;
    name->start_line = lookup.function.start_line;

    match->start = lookup.function.start;
    match->name_count = end - name;
    memmove(match->names, name, match->name_count * sizeof(*name));
    return true;
}
