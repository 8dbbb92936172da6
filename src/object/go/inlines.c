#include "object/go/inlines.h"

/* The check runs whenever a table is opened, so it reads only a few pages. */
enum {
    CHECKED_FUNCTIONS = 16,
    MAX_SKIPPED_FUNCTIONS = 64, /* on the way to one that has a tree */
    MAX_CHECKED_RUNS = 64,
};

/* Where an entry has the callee's name; the call's place follows it. */
struct entry_layout {
    uint8_t size;
    uint8_t name_at;
};

static const struct entry_layout entry_layouts[] = {
    [PCLNTAB_GO_1_16] = {20, 12},
    [PCLNTAB_GO_1_18] = {20, 12},
    [PCLNTAB_GO_1_20] = {16, 4},
};

bool go_inlined_call_read(const struct pclntab *table, const struct go_function *function,
                          uint32_t index, struct go_inlined_call *call)
{
    if (function->inline_tree == GO_NO_INLINE_TREE)
        return false;

    struct entry_layout layout = entry_layouts[table->format];
    struct bytes tree =
        object_bytes_at(table->object, table->funcdata_start + function->inline_tree);
    struct cursor entry = cursor_at(tree, (uint64_t)index * layout.size + layout.name_at);
    uint32_t name_at = cursor_u32(&entry);
    call->callee = go_string_at(table->names, name_at);
    call->call_address = function->start + cursor_u32(&entry);
    call->start_line = table->format >= PCLNTAB_GO_1_20 ? cursor_u32(&entry) : 0;

    /* A name starts where another ends. */
    return !entry.failed && call->callee && (!name_at || !call->callee[-1]) &&
           call->call_address < function->end;
}

/* Negative if the code at `address` is the function's own. */
static int32_t index_at(const struct pclntab *table, const struct go_function *function,
                        uint64_t address)
{
    struct go_run run = go_run_before(table, function, function->inline_indexes);
    for (unsigned i = 0; i < MAX_CHECKED_RUNS && go_run_next(&run); i++) {
        if (address < run.end)
            return run.value;
    }
    return -1;
}

/* A call comes after its caller in the tree. */
static bool tree_fits(const struct pclntab *table, const struct go_function *function,
                      unsigned *calls_at_start, unsigned *calls)
{
    struct go_run run = go_run_before(table, function, function->inline_indexes);
    for (unsigned i = 0; i < MAX_CHECKED_RUNS && go_run_next(&run); i++) {
        struct go_inlined_call call;
        if (run.value < 0)
            continue;
        if (!go_inlined_call_read(table, function, run.value, &call) ||
            index_at(table, function, call.call_address) >= run.value)
            return false;
        *calls_at_start += call.call_address == function->start;
        ++*calls;
    }
    return true;
}

static bool next_with_tree(const struct pclntab *table, uint32_t first,
                           struct go_function *function)
{
    for (uint32_t i = 0; i < MAX_SKIPPED_FUNCTIONS; i++) {
        if (go_function_read(table, first + i, function) && function->inline_indexes)
            return true;
    }
    return false;
}

bool go_inline_trees_fit(const struct pclntab *table)
{
    unsigned calls = 0;
    unsigned calls_at_start = 0;
    for (uint64_t i = 0; i < CHECKED_FUNCTIONS; i++) {
        struct go_function function;
        if (next_with_tree(table, i * table->function_count / CHECKED_FUNCTIONS, &function) &&
            !tree_fits(table, &function, &calls_at_start, &calls))
            return false;
    }
    /* Zeros would pass as calls of the table's first name, each at its function's start. */
    return !calls || calls_at_start < calls;
}
