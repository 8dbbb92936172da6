#include "object/unwind_table.h"

#include <elf.h>

#include "base/bytes.h"
#include "base/table.h"
#include "object/cfi.h"
#include "object/cfi_errata.h"
#include "object/code.h"
#include "object/go/rules.h"
#include "object/symbols.h"

enum {
    RULE_HASH_BITS = 9,
    MAX_INFERRED_RULES = 1 << 18,
    FUNCTION_ALIGNMENT = 16
};

struct unwind_table {
    struct object *object;
    struct cfi *cfi;
    struct pclntab *go;      /* or NULL */
    const char *root_prefix; /* or NULL */
    struct symbols symbols;  /* only with `root_prefix` */
    bool may_hold_libc;
    struct table pages;
    struct table inferred; /* offset → rule */
    struct table verdicts; /* (offset, after_call) → enum code_verdict */
};

struct page_builder {
    const struct unwind_table *table;
    uint64_t page_address; /* of the page's first byte, as the current segment is loaded */
    uint32_t covered;      /* how many of the page's bytes have a rule */
    uint32_t bucket_count;
    uint32_t row_count;
    uint32_t rule_count;
    uint16_t first_row[UNWIND_BUCKETS + 1];
    uint16_t rule_slots[1 << RULE_HASH_BITS]; /* index + 1 */
    union unwind_rule rules[UNWIND_PAGE_MAX_RULES];
    struct unwind_page_row rows[UNWIND_PAGE_BYTES];
};

static uint8_t rule_index(struct page_builder *builder, union unwind_rule rule)
{
    /* The last place is kept for the rule that sends a page's excess rules to user space. */
    for (;; rule = (union unwind_rule){.kind = UNWIND_COMPLEX}) {
        size_t slot = rule.bits * 0x9e3779b97f4a7c15 >> (64 - RULE_HASH_BITS);
        for (; builder->rule_slots[slot]; slot = (slot + 1) % ARRAY_SIZE(builder->rule_slots)) {
            if (builder->rules[builder->rule_slots[slot] - 1].bits == rule.bits)
                return builder->rule_slots[slot] - 1;
        }
        if (builder->rule_count < UNWIND_PAGE_MAX_RULES - 1 || rule.kind == UNWIND_COMPLEX) {
            builder->rules[builder->rule_count++] = rule;
            builder->rule_slots[slot] = builder->rule_count;
            return builder->rule_count - 1;
        }
    }
}

/* Gives `rule` to the bytes from the last rule's end up to `end`. */
static void cover(struct page_builder *builder, uint64_t end, union unwind_rule rule)
{
    uint32_t start = builder->covered;
    if (end <= start)
        return;
    builder->covered = end;

    uint8_t index = rule_index(builder, rule);
    if (builder->row_count && builder->rows[builder->row_count - 1].rule == index)
        return;
    while (builder->bucket_count <= start >> UNWIND_BUCKET_BITS)
        builder->first_row[builder->bucket_count++] = builder->row_count;
    builder->rows[builder->row_count++] = (struct unwind_page_row){(uint8_t)start, index};
}

static void add_framed(void *context, uint64_t start, uint64_t end)
{
    struct page_builder *builder = context;
    cover(builder, start - builder->page_address, (union unwind_rule){0});
    cover(builder, end - builder->page_address, (union unwind_rule){.kind = UNWIND_FRAME_AT_CALLS});
}

/* Some linkers put symbols and constants into the segment of the code. */
static bool is_data(const struct object *object, uint64_t start, uint64_t end)
{
    vector_for_each (section, &object->sections) {
        if ((section->flags & (SHF_ALLOC | SHF_EXECINSTR | SHF_TLS)) == SHF_ALLOC &&
            section->address <= start && end - section->address <= section->size)
            return true;
    }
    return false;
}

static bool is_named_root(const struct unwind_table *table, uint64_t address)
{
    struct symbol_match match;
    return table->root_prefix && symbols_find(&table->symbols, address, &match) &&
           bytes_start_with(match.name, table->root_prefix);
}

static union unwind_rule rule_of_row(const struct unwind_table *table, uint64_t address,
                                     const struct unwind_row *row)
{
    if (is_named_root(table, address))
        return (union unwind_rule){.kind = UNWIND_ROOT};

    struct unwind_row corrected;
    union unwind_rule rule =
        unwind_row_to_rule(cfi_errata_correct(table->object, address, row, &corrected));
    if (rule.kind != UNWIND_ROOT)
        return rule;

    /* Assembly also calls its return address undefined just to stop unwinders. No root returns. */
    uint8_t inferred = code_infer_rule(table->object, address, false).kind;
    return inferred == UNWIND_SP || inferred == UNWIND_FP ? (union unwind_rule){0} : rule;
}

static void add_row(void *context, uint64_t start, uint64_t end, const struct unwind_row *row)
{
    struct page_builder *builder = context;
    if (!row && end - start == UNWIND_PAGE_BYTES && !is_data(builder->table->object, start, end))
        code_visit_framed(builder->table->object, start, end, add_framed, builder);
    union unwind_rule rule = row ? rule_of_row(builder->table, start, row) : (union unwind_rule){0};
    uint64_t page_end = end - builder->page_address;

    /* A planted return address is looked up in whatever happens to lie before its function. */
    if (builder->table->may_hold_libc && end % FUNCTION_ALIGNMENT == 0 &&
        code_is_fiber_start(builder->table->object, end)) {
        cover(builder, page_end - 1, rule);
        rule = (union unwind_rule){.kind = UNWIND_FIBER_ROOT};
    }
    cover(builder, page_end, rule);
}

static void add_go_rule(void *context, uint64_t end, union unwind_rule rule)
{
    struct page_builder *builder = context;
    if (end > builder->page_address)
        cover(builder, MIN(end - builder->page_address, UNWIND_PAGE_BYTES), rule);
}

static void add_cfi_rows(struct page_builder *builder, uint64_t end)
{
    uint64_t start = builder->page_address + builder->covered;
    if (start < end)
        cfi_visit(builder->table->cfi, start, end, add_row, builder);
}

/* Go's own .debug_frame knows nothing of frame pointers or stack switches, so it comes second. */
static void add_rows(struct page_builder *builder, uint64_t start, uint64_t end)
{
    const struct pclntab *go = builder->table->go;
    struct go_function function;
    uint32_t first = go ? go_function_index(go, start) : 0;
    /* The count bounds a damaged table whose functions do not move forward. */
    for (uint32_t i = 0; go && i < UNWIND_PAGE_BYTES; i++) {
        if (!go_function_read(go, first + i, &function) || function.start >= end)
            break;
        add_cfi_rows(builder, function.start);
        go_rules_visit(go, &function, add_go_rule, builder);
    }
    add_cfi_rows(builder, end);
}

static struct unwind_page *pack(struct page_builder *builder)
{
    while (builder->bucket_count <= UNWIND_BUCKETS)
        builder->first_row[builder->bucket_count++] = builder->row_count;

    size_t rows_size = builder->row_count * sizeof(*builder->rows);
    size_t rules_size = builder->rule_count * sizeof(*builder->rules);
    size_t rules_at = (sizeof(struct unwind_page) + rows_size + 7) & ~(size_t)7;

    struct unwind_page *page = xcalloc(1, rules_at + rules_size);
    page->size = rules_at + rules_size;
    page->rules_at = rules_at;
    memcpy(page->first_row, builder->first_row, sizeof(page->first_row));
    memcpy(page->rows, builder->rows, rows_size);
    memcpy((char *)page + rules_at, builder->rules, rules_size);
    return page;
}

static struct unwind_page *compile(const struct unwind_table *table, uint64_t index)
{
    struct page_builder builder;
    memset(&builder, 0, offsetof(struct page_builder, rules));
    builder.table = table;

    uint64_t page_start = index << UNWIND_PAGE_BITS;
    vector_for_each (segment, &table->object->segments) {
        uint64_t start = MAX(segment->offset, page_start + builder.covered);
        uint64_t end = MIN(segment->offset + segment->file_size, page_start + UNWIND_PAGE_BYTES);
        if (segment->type != PT_LOAD || !(segment->flags & PF_X) || start >= end)
            continue;

        uint64_t shift = segment->address - segment->offset;
        builder.page_address = page_start + shift;
        cover(&builder, start - page_start, (union unwind_rule){0});
        add_rows(&builder, start + shift, end + shift);
    }
    cover(&builder, UNWIND_PAGE_BYTES, (union unwind_rule){0});
    return pack(&builder);
}

bool unwind_table_supports(const struct object *object)
{
    return code_is_native(object) || object->machine == EM_386;
}

struct unwind_table *unwind_table_new(struct object *object)
{
    struct unwind_table *table = xcalloc(1, sizeof(*table));
    table->object = object_retain(object);
    table->cfi = cfi_open(object);
    table->go = pclntab_open(object);

    /* Static, or like libc.so.6 both a library and a program. Other files' code stays unread. */
    uint64_t unused;
    table->may_hold_libc =
        !object_dynamic_value(object, DT_NEEDED, &unused) ||
        (object_dynamic_value(object, DT_SONAME, &unused) && object_segment(object, PT_INTERP));
    return table;
}

void unwind_table_name_roots(struct unwind_table *table, const char *prefix)
{
    /* Damage is reported when the file's frames are named. */
    table->root_prefix = prefix;
    error_free(symbols_init(&table->symbols, table->object, table->cfi));
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    table_for_each (entry, &table->pages)
        free(entry->pointer);
    table_deinit(&table->pages);
    table_deinit(&table->inferred);
    table_deinit(&table->verdicts);
    if (table->root_prefix)
        symbols_deinit(&table->symbols);
    pclntab_close(table->go);
    cfi_close(table->cfi);
    object_release(&table->object);
    free(table);
}

const struct unwind_page *unwind_table_page(struct unwind_table *table, uint64_t index)
{
    struct unwind_page *page = table_get_pointer(&table->pages, index);
    if (!page) {
        page = compile(table, index);
        table_set_pointer(&table->pages, index, page);
    }
    return page;
}

union unwind_rule unwind_table_infer(struct unwind_table *table, uint64_t offset, bool after_call)
{
    /* The byte before a return address is inside a call, so the offset alone is a unique key. */
    union unwind_rule rule = {.bits = table_get(&table->inferred, offset)};
    if (rule.bits)
        return rule;

    uint64_t address;
    rule.kind = UNWIND_FRAME_POINTER;
    if (object_address_of(table->object, offset, &address))
        rule = code_infer_rule(table->object, address + after_call, after_call);

    if (table->inferred.count == MAX_INFERRED_RULES)
        table_deinit(&table->inferred);
    table_set(&table->inferred, offset, rule.bits);
    return rule;
}

union unwind_rule unwind_table_rule(struct unwind_table *table, uint64_t offset, bool after_call,
                                    bool *inferred)
{
    union unwind_rule rule =
        unwind_page_rule(unwind_table_page(table, offset >> UNWIND_PAGE_BITS), offset, after_call);
    *inferred = rule.kind == UNWIND_NO_RULE;
    return *inferred ? unwind_table_infer(table, offset, after_call) : rule;
}

enum code_verdict unwind_table_judge(struct unwind_table *table, uint64_t offset, bool after_call)
{
    bool inferred;
    union unwind_rule rule = unwind_table_rule(table, offset, after_call, &inferred);
    if (rule.kind != UNWIND_SP && rule.kind != UNWIND_FP)
        return CODE_SILENT;
    if (inferred)
        return CODE_CONFIRMS;

    uint64_t key = offset * 2 + after_call;
    if (!table_get(&table->verdicts, key)) {
        uint64_t address;
        uint64_t start;
        uint64_t end;
        enum code_verdict verdict = CODE_SILENT;
        if (object_address_of(table->object, offset, &address) &&
            cfi_function_at(table->cfi, address, &start, &end))
            verdict = code_judge_rule(table->object, start, address + after_call, after_call, rule);
        if (table->verdicts.count == MAX_INFERRED_RULES)
            table_deinit(&table->verdicts);
        table_set(&table->verdicts, key, verdict);
    }
    return table_get(&table->verdicts, key);
}

bool unwind_table_row(struct unwind_table *table, uint64_t offset, struct unwind_row *row)
{
    uint64_t address;
    struct go_function function;
    if (!object_address_of(table->object, offset, &address))
        return false;
    bool is_go = table->go && go_function_at(table->go, address, &function) && function.frame_sizes;
    struct unwind_row written;
    if (is_go || !cfi_row_at(table->cfi, address, &written))
        return false;
    struct unwind_row corrected;
    *row = *cfi_errata_correct(table->object, address, &written, &corrected);
    return true;
}
