#include "symbol/native_tables.h"

const struct object *native_tables_cut_file(const struct native_tables *tables)
{
    if (mapped_file_has_changed(&tables->options->object->file))
        return tables->options->object;
    return tables->debug && mapped_file_has_changed(&tables->debug->file) ? tables->debug : NULL;
}

static void warn_of_damage(const struct native_tables *tables, struct error *damage)
{
    if (damage && !native_tables_cut_file(tables))
        warnings_add(tables->options->warnings, "%s: %s; some of its frames may have no name",
                     tables->options->object->path, damage->message);
    error_free(damage);
}

static bool has_symtab(const struct object *object)
{
    const struct section *section = object ? object_section(object, ".symtab") : NULL;
    return section && section->bytes.size;
}

static void load_symbols(struct native_tables *tables)
{
    const struct native_source_options *options = tables->options;
    if (!has_symtab(tables->debug))
        tables->embedded = debug_file_embedded(options->object, options->warnings);

    const struct object *separate = has_symtab(tables->debug) ? tables->debug : tables->embedded;
    warn_of_damage(tables,
                   symbols_init_with(&tables->symbols, options->object, separate, tables->cfi));
}

static void load_dwarf(struct native_tables *tables)
{
    const struct native_source_options *options = tables->options;
    struct object *holder = dwarf_is_in(options->object) ? options->object : tables->debug;
    if (holder && dwarf_is_in(holder) && !(options->skips_packed_dwarf && dwarf_is_packed(holder)))
        tables->dwarf = dwarf_open(&(struct dwarf_options){
            .debug = holder,
            .object = options->object,
            .search = options->search,
            .warnings = options->warnings,
        });
}

static void load_go(struct native_tables *tables)
{
    const struct object *object = tables->options->object;
    tables->go = pclntab_open(object);
    if (tables->go ? pclntab_has_inlined_calls(tables->go) : !pclntab_is_expected(object))
        return;

    if (!native_tables_cut_file(tables))
        warnings_add(tables->options->warnings,
                     "%s: Go's table of %s is damaged or has an unknown layout, so it is not used",
                     object->path, tables->go ? "inlined calls" : "functions");
}

void native_tables_init(struct native_tables *tables, const struct native_source_options *options)
{
    struct object *object = options->object;
    *tables = (struct native_tables){.options = options, .cfi = cfi_open(object)};
    if (object->has_too_many_sections)
        warn_of_damage(tables,
                       error_new("it has more sections than the limit of %d", OBJECT_MAX_SECTIONS));

    if (options->no_symbols) {
        tables->has_only_imports = true;
        warn_of_damage(tables, symbols_init_imports(&tables->symbols, object));
    } else {
        if (!has_symtab(object) || !dwarf_is_in(object))
            tables->debug = debug_file_find(options->search, object, options->warnings);
        load_symbols(tables);
        load_dwarf(tables);
        load_go(tables);
    }
    tables->plt = plt_new(object, &tables->symbols);
}

void native_tables_deinit(struct native_tables *tables)
{
    if (!tables->cfi)
        return;
    dwarf_close(tables->dwarf);
    pclntab_close(tables->go);
    plt_free(tables->plt);
    symbols_deinit(&tables->symbols);
    cfi_close(tables->cfi);
    object_release(&tables->embedded);
    object_release(&tables->debug);
}

void native_tables_close_dwarf(struct native_tables *tables)
{
    tables->has_closed_dwarf |= tables->dwarf != NULL;
    dwarf_close(TAKE(tables->dwarf));
}

void native_tables_reopen_dwarf(struct native_tables *tables)
{
    if (tables->has_closed_dwarf)
        load_dwarf(tables);
    tables->has_closed_dwarf = false;
}

bool native_tables_find_stub(struct native_tables *tables, uint64_t address,
                             struct symbol_match *match)
{
    if (plt_find(tables->plt, address, match))
        return true;
    if (!tables->has_only_imports || !plt_holds(tables->plt, address))
        return false;

    /* An IFUNC's stub takes its resolver's name, and a debug file alone could not link the two. */
    tables->has_only_imports = false;
    symbols_deinit(&tables->symbols);
    warn_of_damage(tables, symbols_init(&tables->symbols, tables->options->object, tables->cfi));
    return plt_find(tables->plt, address, match);
}
