/* Go's table of functions: names, inlined calls, and the unwind rules made from it. */
#include "object/go/pclntab.h"

#include "fuzz.h"
#include "object/unwind_table.h"

enum {
    MAX_ADDRESSES = 64
};

static void name(const struct pclntab *table, uint64_t address)
{
    struct pclntab_match match;
    if (!pclntab_find(table, address, &match))
        return;

    REQUIRE(match.start <= address && match.name_count && match.name_count <= PCLNTAB_MAX_NAMES);
    for (size_t i = 0; i < match.name_count; i++) {
        REQUIRE(match.names[i].function);
        fuzz_touch_text(match.names[i].function);
        fuzz_touch_text(match.names[i].file);
    }
}

void fuzz_pclntab(struct bytes input)
{
    AUTO_FUZZ_OBJECT struct fuzz_object file;
    struct pclntab *table =
        fuzz_object_init(&file, input, MAX_ADDRESSES) ? pclntab_open(file.object) : NULL;
    if (!table)
        return;

    struct unwind_table *rules = unwind_table_new(file.object);
    vector_for_each (address, &file.addresses) {
        uint64_t offset;
        name(table, *address);
        if (object_offset_of(file.object, *address, &offset))
            unwind_page_find(unwind_table_page(rules, offset >> UNWIND_PAGE_BITS), offset);
    }
    unwind_table_free(rules);
    pclntab_close(table);
}
