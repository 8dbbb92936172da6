#include "capture/heap/wrapping.h"

#include <elf.h>

#include "base/bytes.h"
#include "capture/heap/allocator_names.h"
#include "capture/probe/library.h"
#include "object/symbol_lookup.h"
#include "object/symbols_table.h"

/* Such as mi_malloc. The unprefixed ones without a wrapper only call one that has it. */
static bool imports_prefixed_function(const struct object *object)
{
    struct symbol_table table;
    error_free(symbol_table_init(&table, object, SYMBOL_TABLE_DYNAMIC)); /* then it is empty */

    struct symbol symbol;
    for (uint32_t i = 0; symbol_table_next_import(&table, &i, &symbol);) {
        struct bytes name = symbol_table_name_head(&table, &symbol);
        uint32_t tag = allocator_tag(name);
        if (tag && !bytes_are(name, allocator_function(tag)->name))
            return true;
    }
    return false;
}

static bool is_program(const struct object *object)
{
    uint64_t flags;
    return object->type == ET_EXEC ||
           (object_dynamic_value(object, DT_FLAGS_1, &flags) && flags & DF_1_PIE);
}

void wrapping_describe(const struct object *object, struct probe_plan *plan)
{
    plan->calls_unwrapped = imports_prefixed_function(object);

    /* The loader prefers a program's own functions to the library's. */
    vector_for_each (outcome, &plan->outcomes) {
        struct symbol_place unused;
        plan->can_be_wrapped |= !is_program(object) && library_wraps(outcome->symbol) &&
                                symbol_lookup_exported(object, outcome->symbol, &unused);
    }
}
