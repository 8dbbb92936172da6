/* Names an address from a pclntab. */
#include "object/go/inlines.h"

enum {
    MAX_RUNS_PER_ADDRESS = 1 << 20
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

/* Fills the names from the last backwards. Returns the outermost, or NULL if a call is unknown. */
static struct pclntab_name *follow_inlined_calls(struct lookup *lookup, struct pclntab_match *match)
{
    const struct pclntab *table = lookup->table;
    struct pclntab_name *name = match->names + PCLNTAB_MAX_NAMES - 1;
    for (int32_t callee = INT32_MAX;;) {
        *name = source_position(lookup);
        int32_t index = value_of(lookup, lookup->function.inline_indexes);
        if (index < 0)
            return name;

        struct go_inlined_call call;
        if (index >= callee || !table->has_inline_trees ||
            !go_inlined_call_read(table, &lookup->function, index, &call))
            return NULL;
        name->function = call.callee;
        name->start_line = call.start_line;
        lookup->address = call.call_address;
        callee = index;
        name -= name > match->names; /* past the limit, the outer calls are left out */
    }
}

bool pclntab_find(const struct pclntab *table, uint64_t address, struct pclntab_match *match)
{
    /* Padding, and C code between Go's functions, have no frame size. */
    struct lookup lookup = {.table = table, .address = address, .runs_left = MAX_RUNS_PER_ADDRESS};
    if (!go_function_at(table, address, &lookup.function) ||
        value_of(&lookup, lookup.function.frame_sizes) < 0)
        return false;

    struct pclntab_name *name = follow_inlined_calls(&lookup, match);
    if (!name) {
        /* The address's line is in an inlined function, so it is not this one's. */
        name = match->names + PCLNTAB_MAX_NAMES - 1;
        *name = (struct pclntab_name){0};
    }
    name->function = lookup.function.name;
    name->start_line = lookup.function.start_line;

    match->start = lookup.function.start;
    match->name_count = match->names + PCLNTAB_MAX_NAMES - name;
    memmove(match->names, name, match->name_count * sizeof(*name));
    return true;
}
