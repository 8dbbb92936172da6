#include "object/dwarf/scopes.h"

#include "object/dwarf/ranges.h"

enum {
    MAX_DEPTH = 4096
};

/* An entry whose children are being read. */
struct parent {
    uint64_t offset;
    uint32_t tag;
    uint32_t scope; /* 1 + the index of the scope that the children are in, or 0 */
};

/* Returns the scope that the entry's children are in. */
static uint32_t add_scope(struct dwarf_unit *unit, const struct dwarf_entry *entry, uint32_t around)
{
    struct dwarf_scopes *scopes = unit->scopes;
    bool is_inlined = entry->tag == DW_TAG_inlined_subroutine;
    if (is_inlined ? !around : entry->tag != DW_TAG_subprogram)
        return around;
    /* An inlined function may have no code but that of the functions inlined in it. */
    if (!dwarf_ranges_add(unit, entry, &scopes->code, scopes->all.count) && !is_inlined)
        return 0;

    vector_push(&scopes->all, (struct dwarf_scope){
                                  .entry = entry->offset,
                                  .caller = is_inlined ? around : 0,
                                  .call_file = entry->values[DWARF_CALL_FILE].number,
                                  .call_line = entry->values[DWARF_CALL_LINE].number,
                              });
    return scopes->all.count;
}

static void read_entries(struct dwarf_unit *unit)
{
    AUTO_VECTOR VECTOR(struct parent) parents = {0};
    struct cursor cursor = unit->entries;
    struct dwarf_entry entry = {0};
    uint64_t last_function = 0;
    if (!dwarf_file_spend(unit->file, DWARF_INFO, cursor_left(&cursor)))
        return;

    while (cursor_left(&cursor) && dwarf_unit_read(unit, &cursor, &entry)) {
        const struct parent *parent = parents.count ? &parents.items[parents.count - 1] : NULL;
        if (!entry.tag && parent) {
            if (last_function > parent->offset && dwarf_tag_names_a_scope(parent->tag))
                dwarf_spans_add(&unit->scopes->containers, parent->offset + 1, entry.offset,
                                parent->offset);
            parents.count--;
            continue;
        }

        if (entry.tag == DW_TAG_subprogram)
            last_function = entry.offset;
        uint32_t scope = add_scope(unit, &entry, parent ? parent->scope : 0);
        if (entry.has_children)
            vector_push(&parents, (struct parent){entry.offset, entry.tag, scope});
        if (parents.count > MAX_DEPTH) {
            dwarf_file_damaged(unit->file, DWARF_INFO);
            return;
        }
    }
}

const struct dwarf_scopes *dwarf_scopes_of(struct dwarf_unit *unit)
{
    if (!unit->scopes) {
        unit->scopes = xcalloc(1, sizeof(*unit->scopes));
        read_entries(unit);
        dwarf_spans_sort(&unit->scopes->code);
        dwarf_spans_sort(&unit->scopes->containers);
    }
    return unit->scopes;
}

void dwarf_scopes_free(struct dwarf_scopes *scopes)
{
    if (!scopes)
        return;
    vector_deinit(&scopes->all);
    vector_deinit(&scopes->code.all);
    vector_deinit(&scopes->containers.all);
    free(scopes);
}
