#include "process/mappings.h"

#include "base/text.h"

static void hold(const struct mapping *mapping)
{
    if (mapping->module) {
        mapping->module->mapping_count++;
        mapping->module->unused_since_ns = 0;
    }
}

static void let_go(const struct mapping *mapping)
{
    if (mapping->module)
        mapping->module->mapping_count--;
}

void mappings_clear(struct mappings *mappings)
{
    vector_for_each (mapping, &mappings->list)
        let_go(mapping);
    mappings->list.count = 0;
    mappings->version++;
}

void mappings_deinit(struct mappings *mappings)
{
    mappings_clear(mappings);
    vector_deinit(&mappings->list);
}

void mappings_copy(struct mappings *to, const struct mappings *from)
{
    mappings_clear(to);
    vector_reserve(&to->list, from->list.count);
    vector_for_each (mapping, &from->list) {
        hold(mapping);
        vector_push(&to->list, *mapping);
    }
    to->version = MAX(to->version, from->version);
}

size_t mappings_search(const struct mappings *mappings, uint64_t address)
{
    size_t low = 0;
    for (size_t high = mappings->list.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (mappings->list.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool same_code(const struct mapping *a, const struct mapping *b)
{
    return a->module == b->module && a->kernel_page == b->kernel_page &&
           (!a->module || a->start - a->offset == b->start - b->offset);
}

/* Puts `pieces` in the place of the mappings [first, last). */
static void splice(struct mappings *mappings, size_t first, size_t last,
                   const struct mapping *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hold(&pieces[i]);
    for (size_t i = first; i < last; i++)
        let_go(&mappings->list.items[i]);

    size_t after = mappings->list.count - last;
    vector_reserve(&mappings->list, first + count + after);
    struct mapping *items = mappings->list.items;
    memmove(items + first + count, items + last, after * sizeof(*items));
    memcpy(items + first, pieces, count * sizeof(*items));
    mappings->list.count = first + count + after;
}

static enum kernel_page kernel_page_of(const char *path)
{
    if (!path || *path != '[')
        return KERNEL_PAGE_NONE;
    if (!strcmp(path, "[uprobes]"))
        return KERNEL_PAGE_UPROBES;
    /* perf's records cut such a name to 15 characters. */
    if (text_has_prefix(path, "[uprobes-trampo"))
        return KERNEL_PAGE_UPROBE_TRAMPOLINE;
    return strcmp(path, "[vsyscall]") ? KERNEL_PAGE_NONE : KERNEL_PAGE_VSYSCALL;
}

bool mappings_add(struct mappings *mappings, const struct mapping_record *record,
                  struct module *module)
{
    struct mapping added = {
        .start = record->start, .end = record->end, .offset = record->offset, .module = module};
    added.is_writable = record->is_writable;
    added.kernel_page = kernel_page_of(record->path);
    const struct mapping *items = mappings->list.items;
    const struct mapping *outer = mappings_find(mappings, added.start);
    bool is_known = outer && !outer->is_gone && outer->end >= added.end && same_code(outer, &added);
    if (added.start >= added.end || is_known)
        return false;

    mappings->version++;
    size_t first = mappings_search(mappings, added.start);
    size_t last = first;
    bool replaces = false;
    for (; last < mappings->list.count && items[last].start < added.end; last++) {
        replaces |= !same_code(&items[last], &added);
        added.replaced_version = MAX(added.replaced_version, items[last].replaced_version);
        added.replaced_ns = MAX(added.replaced_ns, items[last].replaced_ns);
    }
    /* Before any code runs, arm64's exec puts the vDSO in room that it first took for ld.so. */
    bool is_vdso = record->path && !strcmp(record->path, "[vdso]");
    if (replaces && !is_vdso) {
        added.replaced_version = mappings->version;
        added.replaced_ns = record->time_ns;
    }

    struct mapping pieces[3];
    size_t count = 0;
    if (first < last && items[first].start < added.start) {
        pieces[count] = items[first];
        pieces[count++].end = added.start;
    }
    pieces[count++] = added;
    if (first < last && items[last - 1].end > added.end) {
        pieces[count] = items[last - 1];
        pieces[count].offset = mapping_offset_of(&items[last - 1], added.end);
        pieces[count++].start = added.end;
    }
    splice(mappings, first, last, pieces, count);
    return replaces;
}

void mappings_drop_gone(struct mappings *mappings)
{
    size_t kept = 0;
    vector_for_each (mapping, &mappings->list) {
        if (mapping->is_gone)
            let_go(mapping);
        else
            mappings->list.items[kept++] = *mapping;
    }
    mappings->version += kept != mappings->list.count;
    mappings->list.count = kept;
}

bool mappings_overlap(const struct mappings *mappings, uint64_t start, uint64_t end)
{
    size_t index = mappings_search(mappings, start);
    return index < mappings->list.count && mappings->list.items[index].start < end;
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
    size_t index = mappings_search(mappings, address);
    if (index == mappings->list.count || mappings->list.items[index].start > address)
        return NULL;
    return &mappings->list.items[index];
}
