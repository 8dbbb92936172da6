#include "object/probe/symbols.h"

#include <elf.h>

#include "base/intern.h"
#include "object/debug/file.h"
#include "object/go/function.h"
#include "object/symbols_name.h"
#include "object/symbols_table.h"

enum {
    /* Every symbol of a damaged table could share one huge name. */
    NAME_BYTES_PER_FILE_BYTE = 4,
    SPARE_NAME_BYTES = 1 << 20,
};

struct search {
    probe_symbol_filter *filter;
    const void *context;
    probe_symbol_list *symbols;
    bool has_seen_function;
    bool has_seen_global;
};

static bool defines_function(const struct symbol_table *table, const struct symbol *symbol)
{
    if (symbol->section == SHN_UNDEF)
        return false;
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
           (symbol->type == STT_NOTYPE && symbol_table_room(table, symbol));
}

static struct error *search_table(struct search *search, const struct object *object,
                                  enum symbol_table_kind kind)
{
    struct symbol_table table;
    TRY(symbol_table_init(&table, object, kind));

    uint64_t budget = NAME_BYTES_PER_FILE_BYTE * object->image.size + SPARE_NAME_BYTES;
    /* GNU ld lists the symbols that it made local under a file with no name; others mark them. */
    bool is_made_local = false;
    struct symbol symbol;
    for (uint32_t i = 1; i < table.count && symbol_table_read(&table, i, &symbol); i++) {
        if (symbol.type == STT_FILE)
            is_made_local = !symbol_table_name_head(&table, &symbol).size;
        if (!defines_function(&table, &symbol))
            continue;

        search->has_seen_function = true;
        search->has_seen_global |= symbol.binding != STB_LOCAL;
        struct bytes name = symbol_table_name(&table, &symbol);
        if (__builtin_sub_overflow(budget, name.size, &budget))
            return error_new("its symbols' names are longer than the file");
        name = symbol_name_unversioned(name);
        uint32_t tag = name.size ? search->filter(search->context, name) : 0;
        if (!tag)
            continue;

        vector_push(search->symbols,
                    (struct probe_symbol){
                        .name = xstrndup((const char *)name.data, name.size),
                        .address = symbol.address,
                        .size = symbol.size,
                        .tag = tag,
                        .is_ifunc = symbol.type == STT_GNU_IFUNC,
                        .is_label = symbol.type == STT_NOTYPE,
                        .is_private = symbol.binding == STB_LOCAL &&
                                      symbol.visibility == STV_DEFAULT && !is_made_local,
                    });
    }
    return NULL;
}

static bool is_static(const struct object *object)
{
    uint64_t needed;
    return !object_dynamic_value(object, DT_NEEDED, &needed);
}

static struct error *search_debug_file(struct search *search, const struct object *object)
{
    /* Whoever names the file's frames meets the same warnings, and shows them. */
    struct warnings warnings;
    warnings_init(&warnings);
    AUTO_OBJECT struct object *debug = debug_file_find(NULL, object, &warnings);
    if (!debug)
        debug = debug_file_embedded(object, &warnings);
    warnings_deinit(&warnings);
    return debug ? search_table(search, debug, SYMBOL_TABLE_SEPARATE) : NULL;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct probe_symbol *a = left;
    const struct probe_symbol *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return a->tag != b->tag ? COMPARE(a->tag, b->tag) : strcmp(a->name, b->name);
}

static void drop_repeats(probe_symbol_list *symbols)
{
    vector_sort(symbols, compare_symbols);
    size_t kept = 0;
    vector_for_each (symbol, symbols) {
        if (kept && !compare_symbols(&symbols->items[kept - 1], symbol)) {
            symbols->items[kept - 1].is_private &= symbol->is_private;
            free(symbol->name);
        } else {
            symbols->items[kept++] = *symbol;
        }
    }
    symbols->count = kept;
}

/* mold makes all of a static program's symbols local, and leaves no mark on those that were not. */
static void trust_unique_names(probe_symbol_list *symbols)
{
    AUTO_INTERN struct intern names = {0};
    AUTO_TABLE struct table uses = {0};
    vector_for_each (symbol, symbols) {
        uint32_t id = intern_add_string(&names, symbol->name);
        table_set(&uses, id, table_get(&uses, id) + 1);
    }
    vector_for_each (symbol, symbols) {
        if (table_get(&uses, intern_add_string(&names, symbol->name)) == 1)
            symbol->is_private = false;
    }
}

struct error *probe_symbols_find(const struct object *object, probe_symbol_filter *filter,
                                 const void *context, probe_symbol_list *symbols)
{
    struct search search = {.filter = filter, .context = context, .symbols = symbols};
    AUTO_ERROR struct error *of_dynamic = search_table(&search, object, SYMBOL_TABLE_DYNAMIC);
    AUTO_ERROR struct error *of_static = search_table(&search, object, SYMBOL_TABLE_STATIC);
    if (!search.has_seen_function && !of_static && is_static(object))
        of_static = search_debug_file(&search, object);

    drop_repeats(symbols);
    if (!search.has_seen_global && is_static(object))
        trust_unique_names(symbols);
    return of_dynamic ? TAKE(of_dynamic) : TAKE(of_static);
}

static void search_go_table(struct search *search, const struct object *object)
{
    struct pclntab *table = pclntab_open(object);
    struct go_function function;
    for (uint32_t i = 0; table && i < table->function_count; i++) {
        if (!go_function_read(table, i, &function) || !function.name)
            continue;
        struct bytes name = {(const uint8_t *)function.name, strlen(function.name)};
        uint32_t tag = search->filter(search->context, name);
        if (tag)
            vector_push(search->symbols,
                        (struct probe_symbol){.name = xstrdup(function.name),
                                              .address = function.start,
                                              .size = function.end - function.start,
                                              .tag = tag});
    }
    pclntab_close(table);
}

struct error *probe_symbols_find_all(const struct object *object, probe_symbol_filter *filter,
                                     const void *context, probe_symbol_list *symbols)
{
    struct search search = {.filter = filter, .context = context, .symbols = symbols};
    AUTO_ERROR struct error *of_static = search_table(&search, object, SYMBOL_TABLE_STATIC);
    if (!search.has_seen_function && !of_static)
        of_static = search_debug_file(&search, object);
    if (!search.has_seen_function)
        search_go_table(&search, object);
    AUTO_ERROR struct error *of_dynamic = search_table(&search, object, SYMBOL_TABLE_DYNAMIC);

    drop_repeats(symbols);
    return of_dynamic ? TAKE(of_dynamic) : TAKE(of_static);
}

void probe_symbols_deinit(probe_symbol_list *symbols)
{
    vector_for_each (symbol, symbols)
        free(symbol->name);
    vector_deinit(symbols);
}
