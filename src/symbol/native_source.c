#include "symbol/native_source.h"

#include <elf.h>

#include "symbol/folded_names.h"
#include "symbol/native_tables.h"

struct native_source {
    struct name_source source;
    struct native_source_options options;
    VECTOR(struct segment) segments;
    struct native_tables tables; /* all zeros until the first query */
    struct name_cache cache;
};

/* One query, at its ELF address. */
struct question {
    struct name_batch *batch;
    struct name_query *query;
    uint64_t address;
};

static const char *readable(struct native_source *native, struct bytes name, bool is_stub)
{
    return name_cache_symbol(&native->cache, name, is_stub);
}

static bool address_of(const struct native_source *native, uint64_t offset, uint64_t *address)
{
    vector_for_each (segment, &native->segments) {
        if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return !native->segments.count && object_address_of(native->options.object, offset, address);
}

static void add_name(const struct question *question, const char *function, const char *file,
                     uint32_t line)
{
    name_batch_add(question->batch, question->query,
                   (struct source_name){.function = function, .file = file, .line = line});
}

static void set_start(const struct question *question, uint64_t start)
{
    if (question->address - start <= MIN(question->query->address, UINT32_MAX))
        question->query->function_offset = question->address - start;
}

static bool answer_from_go(struct native_source *native, const struct question *question)
{
    struct pclntab_match match;
    if (!native->tables.go || !pclntab_find(native->tables.go, question->address, &match))
        return false;

    for (const struct pclntab_name *name = match.names; name < match.names + match.name_count;
         name++)
        name_batch_add(
            question->batch, question->query,
            (struct source_name){name->function, name->file, name->line, name->start_line});
    set_start(question, match.start);
    return true;
}

/* `symbol`, unless empty, names the real function: DWARF would give an internal alias. */
static void add_function(struct native_source *native, const struct question *question,
                         struct bytes symbol)
{
    struct dwarf *dwarf = native->tables.dwarf;
    const struct dwarf_frame *frames = NULL;
    size_t count = dwarf ? dwarf_frames_at(dwarf, question->address, !symbol.size, &frames) : 0;
    if (!count && symbol.size)
        add_name(question, readable(native, symbol, false), NULL, 0);

    for (size_t i = 0; i < count; i++) {
        struct bytes name = !i && symbol.size ? symbol : frames[i].function;
        if (!i || name.size)
            add_name(question, readable(native, name, false), frames[i].file, frames[i].line);
    }
}

static void answer_one(struct native_source *native, const struct question *question)
{
    struct native_tables *tables = &native->tables;
    uint64_t address = question->address;
    if (answer_from_go(native, question))
        return;

    struct symbol_match match;
    bool may_name = !native->options.no_symbols && !plt_holds(tables->plt, address);
    if (may_name && symbols_find(&tables->symbols, address, &match)) {
        /* DWARF has the lines and inlined calls of only one of them, which may never have run. */
        const char *folded = folded_name(&native->cache, &tables->symbols, address, &match);
        if (folded)
            add_name(question, folded, NULL, 0);
        else
            add_function(native, question, match.name);
        set_start(question, match.start);
        return;
    }
    if (native_tables_find_stub(tables, address, &match)) {
        add_name(question, readable(native, match.name, true), NULL, 0);
        set_start(question, match.start);
        return;
    }

    uint64_t end;
    if (may_name)
        add_function(native, question, (struct bytes){0});
    if (cfi_function_at(tables->cfi, address, &match.start, &end))
        set_start(question, match.start);
}

static void drop_pages(const struct native_source *native)
{
    if (!native->options.is_frugal)
        return;
    mapped_file_drop_pages(&native->options.object->file);
    if (native->tables.debug)
        mapped_file_drop_pages(&native->tables.debug->file);
}

static void answer(struct name_source *source, struct name_batch *batch)
{
    struct native_source *native = (struct native_source *)source;
    struct native_tables *tables = &native->tables;
    if (!tables->cfi) {
        native_tables_init(tables, &native->options);
        source->has_symbols =
            symbols_go_beyond_exports(&tables->symbols) || tables->go || tables->dwarf;
        drop_pages(native);
    }

    native_tables_reopen_dwarf(tables);

    vector_for_each (query, &batch->queries) {
        struct question question = {.batch = batch, .query = query};
        if (address_of(native, query->address, &question.address))
            answer_one(native, &question);
    }
    name_cache_end_batch(&native->cache);
    drop_pages(native);

    /* What is left of a cut file may be another program's bytes by now. */
    const struct object *cut = native_tables_cut_file(tables);
    if (!cut)
        return;
    warnings_add(native->options.warnings,
                 "%s: the file was changed while in use; some of its frames have no name",
                 cut->path);
    vector_for_each (query, &batch->queries)
        query->name_count = query->function_offset = 0;
}

static void rest(struct name_source *source, bool is_cold)
{
    struct native_source *native = (struct native_source *)source;
    name_cache_deinit(&native->cache);
    if (is_cold)
        native_tables_close_dwarf(&native->tables);
}

static void free_source(struct name_source *source)
{
    struct native_source *native = (struct native_source *)source;
    name_cache_deinit(&native->cache);
    native_tables_deinit(&native->tables);
    vector_deinit(&native->segments);
    object_release(&native->options.object);
    free(native);
}

struct name_source *native_source_new(const struct native_source_options *options)
{
    struct native_source *native = xcalloc(1, sizeof(*native));
    native->source = (struct name_source){.answer = answer, .free = free_source, .rest = rest};
    native->options = *options;
    object_retain(options->object);
    for (size_t i = 0; i < options->segment_count; i++)
        vector_push(&native->segments, options->segments[i]);
    native->options.segments = native->segments.items;
    return &native->source;
}
