/* Segments, sections, notes, symbols, PLT stubs, and the ways to a debug file. */
#include "fuzz.h"
#include "object/probe/symbols.h"
#include "object/probe/usdt.h"
#include "object/section.h"
#include "object/symbol_lookup.h"
#include "runtime/runtime.h"
#include "symbol/native_tables.h"

enum {
    MAX_ADDRESSES = 96,
    MAX_SECTIONS = 48,
};

static void read_sections(const struct object *object)
{
    for (size_t i = 0; i < MIN(object->sections.count, MAX_SECTIONS); i++) {
        AUTO_BUFFER struct buffer storage = {0};
        struct bytes contents;
        error_free(section_contents(object, &object->sections.items[i], &storage, &contents));
        fuzz_touch(contents);
    }
}

static void name_addresses(struct fuzz_object *file)
{
    struct native_source_options options = {.object = file->object, .warnings = &file->warnings};
    CLEANUP(native_tables_deinit) struct native_tables tables = {0};
    native_tables_init(&tables, &options);

    vector_for_each (address, &file->addresses) {
        struct symbol_match match;
        if (symbols_find(&tables.symbols, *address, &match))
            fuzz_touch(match.name);
        if (native_tables_find_stub(&tables, *address, &match))
            fuzz_touch(match.name);
    }
}

static uint32_t want_any(const void *context, struct bytes name)
{
    (void)context;
    fuzz_touch(name);
    return 1;
}

static void find_by_name(const struct object *object)
{
    struct symbol_place place;
    symbol_lookup_exported(object, "malloc", &place);
    symbol_lookup_static(object, "malloc", &place);

    AUTO_PROBE_SYMBOLS probe_symbol_list symbols = {0};
    error_free(probe_symbols_find_all(object, want_any, NULL, &symbols));
}

static void read_markers(const struct object *object)
{
    AUTO_VECTOR usdt_probe_list probes = {0};
    error_free(usdt_probes_read(object, &probes));
    vector_for_each (probe, &probes) {
        uint64_t offset;
        uint64_t semaphore_offset;
        fuzz_touch_text(probe->provider);
        fuzz_touch_text(probe->name);
        error_free(usdt_probe_offsets(object, probe, &offset, &semaphore_offset));
    }
}

void fuzz_elf(struct bytes input)
{
    AUTO_FUZZ_OBJECT struct fuzz_object file;
    if (!fuzz_object_init(&file, input, MAX_ADDRESSES))
        return;

    read_sections(file.object);
    name_addresses(&file);
    find_by_name(file.object);
    read_markers(file.object);
    runtime_free(runtime_detect(file.object, &file.warnings));
}
