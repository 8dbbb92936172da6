#include "capture/heap/blind_spots.h"

#include <elf.h>

#include "base/bytes.h"
#include "capture/heap/inlined.h"
#include "object/go/pclntab.h"
#include "object/symbols_table.h"
#include "runtime/runtime.h"

/* They allocate without a probed function, and take no size. */
static const char *const names[] = {"mi_strdup", "mi_strndup", "mi_realpath"};

static void warn_of_imports(const struct object *object, struct warnings *warnings)
{
    struct symbol_table table;
    error_free(symbol_table_init(&table, object, SYMBOL_TABLE_DYNAMIC)); /* then it is empty */

    struct symbol symbol;
    for (uint32_t i = 0; symbol_table_next_import(&table, &i, &symbol);) {
        struct bytes name = symbol_table_name_head(&table, &symbol);
        for (size_t n = 0; n < ARRAY_SIZE(names); n++) {
            if (bytes_are(name, names[n]))
                warnings_add(warnings, "%s uses %s, whose blocks are not counted", object->path,
                             names[n]);
        }
    }
}

static bool is_go(const struct object *object)
{
    struct pclntab *table = pclntab_open(object);
    bool has_table = table;
    pclntab_close(table);
    return has_table;
}

static void warn_of_inlining(const struct object *object, struct warnings *warnings)
{
    struct bytes caller = inlined_allocator_find(object);
    if (caller.size)
        warnings_add(warnings,
                     "%s has its allocator inlined, as in %.*s, where calls are not counted, so "
                     "the totals are wrong; build it without link-time optimisation, or with the "
                     "allocator as a shared library",
                     object->path, (int)caller.size, caller.data);
}

void blind_spots_warn(const struct object *object, struct warnings *warnings)
{
    warn_of_imports(object, warnings);
    if (is_go(object))
        warnings_add(warnings,
                     "%s is written in Go, whose own heap is not counted; for that, write a heap "
                     "profile with runtime/pprof, which 'hotwick report' reads",
                     object->path);

    if (!runtime_check_heap(object, warnings))
        warn_of_inlining(object, warnings);
}

static bool is_static_program(const struct object *object)
{
    uint64_t value;
    if (object_dynamic_value(object, DT_NEEDED, &value))
        return false;
    return object->type == ET_EXEC ||
           (object_dynamic_value(object, DT_FLAGS_1, &value) && (value & DF_1_PIE));
}

void blind_spots_warn_if_stripped(const struct object *object, struct warnings *warnings)
{
    if (!is_static_program(object) || is_go(object))
        return;

    struct symbol_table table;
    error_free(symbol_table_init(&table, object, SYMBOL_TABLE_STATIC)); /* then it is empty */
    if (!table.count)
        warnings_add(warnings,
                     "%s is static and stripped, so its allocations are missing; use a build "
                     "with symbols, or install its debug file",
                     object->path);
}
