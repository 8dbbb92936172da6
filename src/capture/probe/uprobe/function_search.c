#include "capture/probe/uprobe/function_search.h"

#include "base/bytes.h"
#include "base/intern.h"
#include "base/near_names.h"
#include "capture/probe/uprobe/names.h"
#include "object/go/pclntab.h"
#include "object/symbols_name.h"

struct search {
    const char *pattern;
    char *respelled;
    const struct speller *speller;
    void *speller_state;
    bool has_go;
    struct near_names *near; /* unless NULL, nothing matches, and this sees every name */
    struct intern offered;
    struct buffer stored;
    struct buffer full;
    struct buffer brief;
};

static void search_deinit(struct search *search)
{
    if (search->speller)
        search->speller->close(search->speller_state);
    free(search->respelled);
    intern_deinit(&search->offered);
    buffer_deinit(&search->stored);
    buffer_deinit(&search->full);
    buffer_deinit(&search->brief);
}

static enum name_match try_spelling(struct search *search, struct buffer *spelling)
{
    if (!search->near)
        return name_match(search->respelled, buffer_string(spelling));
    bool is_mangled = strncmp(buffer_string(spelling), "_Z", 2) == 0;
    if (is_mangled && search->speller && *search->pattern != '_')
        return NAME_DIFFERS;
    uint32_t id = intern_add_string(&search->offered, buffer_string(spelling));
    near_names_offer(search->near, intern_string(&search->offered, id));
    return NAME_DIFFERS;
}

static enum name_match try_demangled(struct search *search, struct bytes name)
{
    if (!search->speller || (!bytes_start_with(name, "_Z") && !bytes_start_with(name, "_R")))
        return NAME_DIFFERS;
    /* A thunk jumps to the function that it is named after, which counts the call. */
    if (bytes_start_with(name, "_ZT"))
        return NAME_DIFFERS;

    search->full.size = search->brief.size = 0;
    search->speller->spell(search->speller_state, name, &search->full, &search->brief);
    enum name_match brief = try_spelling(search, &search->brief);
    if (search->near && !strchr(search->pattern, '('))
        return brief;
    enum name_match full = try_spelling(search, &search->full);
    return MAX(brief, full);
}

static uint32_t match_symbol(const void *context, struct bytes name)
{
    struct search *search = (struct search *)context;
    search->stored.size = 0;
    buffer_append(&search->stored, name.data, name.size);

    /* A clone takes calls in its original's stead, but these two are reached from the original. */
    struct bytes original = search->has_go ? name : symbol_name_uncloned(name);
    const char *suffix = buffer_string(&search->stored) + original.size;
    if (strstr(suffix, ".cold"))
        return NAME_DIFFERS;
    enum name_match best = try_spelling(search, &search->stored);
    if (strstr(suffix, "part"))
        return best == NAME_EQUALS ? best : NAME_DIFFERS;

    search->stored.size = original.size;
    enum name_match uncloned = *suffix ? try_spelling(search, &search->stored) : NAME_DIFFERS;
    enum name_match demangled = try_demangled(search, original);
    return MAX(best, MAX(uncloned, demangled));
}

static bool is_entry(struct probe_file *file, const struct probe_symbol *symbol)
{
    static const char *const stub_sections[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    for (size_t i = 0; i < ARRAY_SIZE(stub_sections); i++) {
        const struct section *section = object_section(file->object, stub_sections[i]);
        if (section && symbol->address - section->address < section->size)
            return false;
    }
    /* A breakpoint in a table of constants would change the program's results. */
    return !symbol->is_label || symbol->tag == NAME_EQUALS ||
           probe_site_is_start(file, symbol->address);
}

/* A pattern that is some function's very name is no glob. */
static void keep_entries(struct probe_file *file, probe_symbol_list *symbols)
{
    uint32_t best = NAME_FITS_GLOB;
    vector_for_each (symbol, symbols)
        best = MAX(best, symbol->tag);

    size_t kept = 0;
    vector_for_each (symbol, symbols) {
        if (symbol->tag == best && is_entry(file, symbol))
            symbols->items[kept++] = *symbol;
        else
            free(symbol->name);
    }
    symbols->count = kept;
}

static const char *likely_cause(const struct object *object, const char *pattern)
{
    if (strchr(pattern, '@'))
        return "leave out the '@' and what follows it";
    if (object_section(object, ".symtab"))
        return "a function that was always inlined has no entry";
    return "it may be in another file; or it is private, and this stripped file needs its debug "
           "file";
}

static struct error *explain_not_found(const struct object *object, struct search *search)
{
    struct near_names near = {.wanted = search->pattern};
    AUTO_PROBE_SYMBOLS probe_symbol_list none = {0};
    search->near = &near;
    error_free(probe_symbols_find_all(object, match_symbol, search, &none));
    search->near = NULL;

    return near_names_advise(&near,
                             error_new("%s has no function %s", object->path, search->pattern),
                             likely_cause(object, search->pattern));
}

struct error *function_search(struct probe_file *file, const char *pattern,
                              const struct speller *speller, probe_symbol_list *symbols,
                              struct error **damage)
{
    struct pclntab *go_table = pclntab_open(file->object);
    CLEANUP(search_deinit)
    struct search search = {
        .pattern = pattern,
        .respelled = name_respell(pattern),
        .speller = speller,
        .speller_state = speller ? speller->open() : NULL,
        .has_go = go_table,
    };
    pclntab_close(go_table);

    *damage = probe_symbols_find_all(file->object, match_symbol, &search, symbols);
    keep_entries(file, symbols);
    return symbols->count || *damage ? NULL : explain_not_found(file->object, &search);
}
