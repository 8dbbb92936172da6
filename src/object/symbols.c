#include "object/symbols.h"

#include <elf.h>

#include "base/bytes.h"
#include "base/table.h"
#include "object/symbols_name.h"
#include "object/symbols_vdso.h"

enum {
    MAX_NESTING = 64,
    MAX_FOLDED = 1 << 14, /* names looked at for one function */
    RADIX_BITS = 11,
    RADIX = 1 << RADIX_BITS,
};

/* What counts among aliases, the least important first. */
enum {
    STANDING_DEFAULT_VERSION = 1 << 0,
    STANDING_GLOBAL = 1 << 1,
    STANDING_EXPORTED = 1 << 2,
    STANDING_TYPED = 1 << 3,
    STANDING_IFUNC = 1 << 4, /* PLT stubs know an IFUNC only by its resolver's address */
    STANDING_VDSO_NAME = 1 << 5,
};

struct symbol_range {
    uint64_t start;
    uint32_t size;
    uint32_t index : 29;
    uint32_t table : 2;
    uint32_t is_unsized : 1; /* `size` is only a limit */
    uint32_t enclosing;      /* 1 + the position of the range that is open at `start`, or 0 */
};

static bool covers(const struct symbol_range *range, uint64_t address)
{
    return address - range->start < range->size;
}

static const struct symbol_table *
read_symbol(const struct symbols *symbols, const struct symbol_range *range, struct symbol *symbol)
{
    const struct symbol_table *table = &symbols->tables[range->table];
    symbol_table_read(table, range->index, symbol);
    return table;
}

static struct error *collect(struct symbols *symbols, const struct object *object,
                             enum symbol_table_kind kind)
{
    struct symbol_table *table = &symbols->tables[kind];
    TRY(symbol_table_init(table, object, kind));

    size_t nameless = 0;
    struct symbol symbol;
    for (uint32_t index = 0; symbol_table_next_function(table, &index, &symbol);) {
        if (symbol.name_at >= table->names.size) {
            nameless++;
            continue;
        }

        uint64_t room = MIN(symbol_table_room(table, &symbol), UINT32_MAX);
        bool is_unsized = !symbol.size || symbol.size > room;
        vector_push(&symbols->ranges, (struct symbol_range){
                                          .start = symbol.address,
                                          .size = is_unsized ? room : symbol.size,
                                          .index = index,
                                          .table = kind,
                                          .is_unsized = is_unsized,
                                      });
        if (kind != SYMBOL_TABLE_DYNAMIC && symbol.binding == STB_LOCAL)
            symbols->has_local_functions = true;
    }
    return nameless ? error_new("%zu symbols have names outside the string table", nameless) : NULL;
}

/* Sized before unsized, then the outer before the inner. */
static int compare_at_one_address(const void *left, const void *right)
{
    const struct symbol_range *a = left;
    const struct symbol_range *b = right;
    if (a->is_unsized != b->is_unsized)
        return a->is_unsized ? 1 : -1;
    return COMPARE(b->size, a->size);
}

/* A radix sort: qsort() would take most of the time that a large library needs. */
static void sort_by_start(struct symbols *symbols)
{
    size_t count = symbols->ranges.count;
    struct symbol_range *from = symbols->ranges.items;
    AUTO_FREE struct symbol_range *to = xreallocarray(NULL, count, sizeof(*to));

    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= from[i].start ^ from[0].start;

    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += RADIX_BITS) {
        uint32_t next[RADIX + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[(from[i].start >> shift) % RADIX + 1]++;
        for (size_t digit = 1; digit < RADIX; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[next[(from[i].start >> shift) % RADIX]++] = from[i];

        symbols->ranges.items = to;
        symbols->ranges.capacity = count;
        to = from;
        from = symbols->ranges.items;
    }
}

static void sort_ranges(struct symbols *symbols)
{
    if (symbols->ranges.count < 2)
        return;
    sort_by_start(symbols);

    struct symbol_range *ranges = symbols->ranges.items;
    for (size_t first = 0, end = 0; first < symbols->ranges.count; first = end) {
        while (end < symbols->ranges.count && ranges[end].start == ranges[first].start)
            end++;
        if (end - first > 1)
            qsort(ranges + first, end - first, sizeof(*ranges), compare_at_one_address);
    }
}

static struct symbol_alias alias_of(const struct symbols *symbols, const struct symbol_range *range)
{
    struct symbol symbol;
    struct bytes name = symbol_table_name_head(read_symbol(symbols, range, &symbol), &symbol);
    bool is_old = symbol.is_old_version || symbol_name_is_old_version(name);

    unsigned standing = is_old ? 0 : STANDING_DEFAULT_VERSION;
    /* lld and mold turn hidden global symbols into local ones, which hits most of a static libc. */
    bool is_global = symbol.binding != STB_LOCAL || symbol.visibility == STV_HIDDEN;
    bool is_reserved = bytes_start_with(name, "_") && !bytes_start_with(name, "_Z");
    standing |= is_global && !is_reserved ? STANDING_GLOBAL : 0;
    /* A debug file lacks .dynsym, but the linker has left only a library's exports global. */
    bool is_exported =
        range->table == SYMBOL_TABLE_DYNAMIC ||
        (symbols->lacks_exports && symbol.binding != STB_LOCAL && symbol.visibility != STV_HIDDEN);
    standing |= is_exported ? STANDING_EXPORTED : 0;
    standing |= symbol.type == STT_NOTYPE ? 0 : STANDING_TYPED;
    standing |= symbol.type == STT_GNU_IFUNC ? STANDING_IFUNC : 0;
    /* "__vdso_time" tells the vDSO's function from libc's; its weak alias "time" would not. */
    standing |= symbols->is_vdso && symbol.binding == STB_GLOBAL ? STANDING_VDSO_NAME : 0;
    return (struct symbol_alias){symbol_name_unversioned(name), standing,
                                 symbol.binding == STB_WEAK};
}

/* Gives `kept` the name of `alias`, if that is the better one, and remembers the other. */
static void merge_alias(struct symbols *symbols, struct symbol_range *kept,
                        const struct symbol_range *alias)
{
    struct symbol_alias old = alias_of(symbols, kept);
    struct symbol_alias new = alias_of(symbols, alias);
    struct symbol_range other = *alias;
    if (symbol_alias_is_better(&new, &old)) {
        other = *kept;
        other.is_unsized = alias->is_unsized;
        kept->index = alias->index;
        kept->table = alias->table;
    }

    /* Most are the same symbol again, from another table. A long name was compared only in part. */
    bool is_repeat = old.name.size == new.name.size &&old.name.size < SYMBOL_NAME_HEAD_BYTES &&
                     (!old.name.size || !memcmp(old.name.data, new.name.data, old.name.size));
    if (!is_repeat && !other.is_unsized)
        vector_push(&symbols->others, other);
}

/* 1 + the position of the range that covers `address`, searching outwards from `from`; or 0. */
static uint32_t innermost(const struct symbol_range *ranges, uint32_t from, uint64_t address)
{
    for (unsigned depth = 0; from && depth < MAX_NESTING; depth++) {
        if (covers(&ranges[from - 1], address))
            return from;
        from = ranges[from - 1].enclosing;
    }
    return 0;
}

/* Merges aliases, drops labels inside functions, and links each range to the one around it. */
static void link_ranges(struct symbols *symbols)
{
    struct symbol_range *ranges = symbols->ranges.items;
    uint32_t kept = 0;
    vector_for_each (range, &symbols->ranges) {
        struct symbol_range *last = kept ? &ranges[kept - 1] : NULL;
        if (last && last->start == range->start &&
            (range->is_unsized || last->size == range->size)) {
            merge_alias(symbols, last, range);
            continue;
        }
        if (last && last->is_unsized)
            last->size = MIN(last->size, range->start - last->start);

        range->enclosing = innermost(ranges, kept, range->start);
        if (!range->is_unsized || !range->enclosing)
            ranges[kept++] = *range;
    }
    symbols->ranges.count = kept;
}

static const struct symbol_range *range_at(const struct symbols *symbols, uint64_t address)
{
    uint32_t low = 0;
    uint32_t high = symbols->ranges.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (symbols->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t found = innermost(symbols->ranges.items, low, address);
    return found ? &symbols->ranges.items[found - 1] : NULL;
}

/* Where an exported function only jumps to a nameless one, that one is its body. */
static void add_vdso_bodies(struct symbols *symbols, const struct object *object)
{
    AUTO_VECTOR VECTOR(struct symbol_range) bodies = {0};
    AUTO_TABLE struct table jumps_to = {0};
    vector_for_each (range, &symbols->ranges) {
        uint64_t target;
        uint64_t start;
        uint64_t end;
        if (!vdso_jump_target(object, range->start, &target) || range_at(symbols, target) ||
            !cfi_function_at(symbols->cfi, target, &start, &end) || start != target)
            continue;

        vector_push(&bodies, (struct symbol_range){.start = start,
                                                   .size = MIN(end - start, UINT32_MAX),
                                                   .index = range->index,
                                                   .table = range->table});
        table_set(&jumps_to, start, table_get(&jumps_to, start) + 1);
    }

    vector_for_each (body, &bodies) {
        if (table_get(&jumps_to, body->start) == 1)
            vector_push(&symbols->ranges, *body);
    }
    sort_ranges(symbols);
    link_ranges(symbols);
}

static bool is_debug_file_of_library(const struct object *object)
{
    const struct section *exports = object_section(object, ".dynsym");
    return exports && exports->type == SHT_NOBITS && exports->size > exports->entry_size &&
           (!object_segment(object, PT_INTERP) || object_section(object, ".gnu.version_d"));
}

/*
 * No file says whether it was linked with --icf, but GNU ld has no such option. gold leaves a note,
 * and lld and mold put .eh_frame ahead of the code; stripping changes neither.
 */
static bool linker_can_fold(const struct object *object)
{
    const struct section *frames = object_section(object, ".eh_frame");
    const struct section *code = object_section(object, ".text");
    return object_section(object, ".note.gnu.gold-version") ||
           (frames && code && frames->address < code->address);
}

struct error *symbols_init_with(struct symbols *symbols, const struct object *object,
                                const struct object *separate, struct cfi *cfi)
{
    *symbols = (struct symbols){
        .cfi = cfi,
        .may_be_folded = linker_can_fold(object) && !vdso_is(object),
        .lacks_exports = is_debug_file_of_library(object),
        .is_vdso = vdso_is(object),
        .is_go = object_section(object, ".go.buildinfo") || object_section(object, ".gopclntab"),
    };

    AUTO_ERROR struct error *dynamic_damage = collect(symbols, object, SYMBOL_TABLE_DYNAMIC);
    struct error *static_damage = collect(symbols, object, SYMBOL_TABLE_STATIC);
    if (separate) {
        error_free(static_damage);
        static_damage =
            error_wrap(collect(symbols, separate, SYMBOL_TABLE_SEPARATE), "%s", separate->path);
    }
    sort_ranges(symbols);
    link_ranges(symbols);
    if (symbols->is_vdso)
        add_vdso_bodies(symbols, object);
    return static_damage ? static_damage : TAKE(dynamic_damage);
}

struct error *symbols_init_imports(struct symbols *symbols, const struct object *object)
{
    *symbols = (struct symbols){0};
    return symbol_table_init(&symbols->tables[SYMBOL_TABLE_DYNAMIC], object, SYMBOL_TABLE_DYNAMIC);
}

void symbols_deinit(struct symbols *symbols)
{
    vector_deinit(&symbols->ranges);
    vector_deinit(&symbols->others);
}

/* Whether a symbol of size 0 can be shown to reach `address`, which lies before the next symbol. */
static bool unsized_reaches(const struct symbols *symbols, uint64_t symbol_at, uint64_t address)
{
    uint64_t start;
    uint64_t end;
    if (address == symbol_at)
        return true;
    if (cfi_function_at(symbols->cfi, symbol_at, &start, &end))
        return address < end && (start == symbol_at || symbols->has_local_functions);
    return symbols->has_local_functions && !cfi_function_at(symbols->cfi, address, &start, &end);
}

static struct bytes plain_name(const struct symbols *symbols, const struct symbol_range *range,
                               struct symbol *symbol)
{
    /* Go joins package and function with a dot, so its "main.cold" is no clone of "main". */
    struct bytes name = symbol_table_name(read_symbol(symbols, range, symbol), symbol);
    return symbols->is_go ? name : symbol_name_uncloned(symbol_name_unversioned(name));
}

bool symbols_find(const struct symbols *symbols, uint64_t address, struct symbol_match *match)
{
    const struct symbol_range *range = range_at(symbols, address);
    if (!range || (range->is_unsized && !unsized_reaches(symbols, range->start, address)))
        return false;

    struct symbol symbol;
    struct bytes name = plain_name(symbols, range, &symbol);
    *match = (struct symbol_match){
        .name = name,
        .start = range->start,
        .is_resolver = symbol.type == STT_GNU_IFUNC,
    };
    return name.size;
}

bool symbols_go_beyond_exports(const struct symbols *symbols)
{
    vector_for_each (range, &symbols->ranges) {
        if (range->table != SYMBOL_TABLE_DYNAMIC)
            return true;
    }
    return false;
}

/* The position of the first of `others` that starts at or after `start`. */
static size_t first_other(const struct symbols *symbols, uint64_t start)
{
    size_t low = 0;
    for (size_t high = symbols->others.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (symbols->others.items[middle].start < start)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A symbol table does not tell an alias from a folded function, but their names mostly do. */
static bool is_another_function(const struct symbols *symbols, struct bytes shown,
                                struct bytes name, const struct symbol *symbol)
{
    if (!name.size || symbol->type != STT_FUNC || symbol->is_old_version)
        return false;
    /* Compilers fold too, and a mangled name is seldom declared as an alias. */
    if (symbol_name_is_mangled(name))
        return symbols->may_be_folded || symbol_name_is_mangled(shown);
    return symbols->may_be_folded && symbol->binding != STB_WEAK &&
           !symbol_name_is_internal_form(name, shown);
}

void symbols_find_folded(const struct symbols *symbols, uint64_t address, symbol_name_list *names)
{
    const struct symbol_range *range = range_at(symbols, address);
    size_t first = range ? first_other(symbols, range->start) : symbols->others.count;
    if (first == symbols->others.count || symbols->others.items[first].start != range->start)
        return;

    struct symbol best;
    struct bytes shown = plain_name(symbols, range, &best);
    size_t count_before = names->count;
    bool has_global = false;
    for (size_t i = first; i < MIN(symbols->others.count, first + MAX_FOLDED); i++) {
        const struct symbol_range *other = &symbols->others.items[i];
        if (other->start != range->start)
            break;
        struct symbol symbol;
        struct bytes name = plain_name(symbols, other, &symbol);
        if (other->size == range->size && is_another_function(symbols, shown, name, &symbol)) {
            vector_push(names, name);
            has_global |= symbol.binding != STB_LOCAL;
        }
    }

    /* In C, a weak or versioned name is commonly declared for one function with a private name. */
    bool is_declared = !symbol_name_is_mangled(shown) &&
                       (best.binding == STB_WEAK || best.has_version || best.type == STT_GNU_IFUNC);
    if (is_declared && !has_global && names->count == count_before + 1)
        names->count = count_before;
}
