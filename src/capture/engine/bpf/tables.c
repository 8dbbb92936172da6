#include "capture/engine/bpf/tables.h"

#include "base/clock.h"
#include "capture/engine/bpf/sets.h"

/* Code near sampled code is soon sampled too, and a page costs less than a slow sample does. */
enum {
    PAGES_PER_MISS = 4
};

/* Where code was replaced it may well be again, and only user space knows exactly when. */
#define REPLACED_QUARANTINE_NS NS_PER_SECOND
/* How soon a mapping table that cannot hold all mappings takes in those that have come into use. */
#define CROWDED_REFRESH_NS (100 * NS_PER_MS)
/* A mapping table is written whole. This pause keeps that under 1% of a CPU while libraries pour
 * in. */
#define PAUSE_PER_MAPPING_NS 4000

/* Returns whether the kernel lacked it. */
static bool share_page(struct arena *arena, struct module *module, uint64_t index)
{
    if (index >= module->code_size >> UNWIND_PAGE_BITS)
        return false;

    uint64_t number = (module->code_base >> UNWIND_PAGE_BITS) + index;
    uint32_t *slot =
        set_obtain(&arena->programs->shared->pages[bpf_hash(number, BPF_PAGE_SET_BITS)], number);
    const struct bpf_page_block *present = arena_block(arena, slot);
    if (present->number == number)
        return false;

    const struct unwind_page *page = unwind_table_page(module_table(module), index);
    struct bpf_page_block *block = arena_allocate(arena, sizeof(*block) + page->size);
    block->number = number;
    memcpy(block + 1, page, page->size);
    arena_publish(arena, slot, block);
    return true;
}

static void share_inferred_rule(struct bpf_shared *shared, uint64_t code_address,
                                union unwind_rule rule)
{
    struct bpf_cached_rule *set =
        shared->inferred_rules[bpf_hash(code_address, BPF_INFERRED_SET_BITS)];
    uint64_t way = 0;
    while (way < BPF_WAYS && set[way].rule && (set[way].check ^ set[way].rule) != code_address)
        way++;
    if (way == BPF_WAYS)
        way = bpf_set_victim(clock_now_ns());
    set[way] = (struct bpf_cached_rule){code_address ^ rule.bits, rule.bits};
}

static void share_rule(void *context, struct module *module, uint64_t offset,
                       union unwind_rule rule, bool inferred)
{
    struct arena *arena = context;
    uint64_t index = offset >> UNWIND_PAGE_BITS;
    if (share_page(arena, module, index) && !arena->is_sparse) {
        for (uint64_t i = 0; i < PAGES_PER_MISS; i++)
            share_page(arena, module, index - index % PAGES_PER_MISS + i);
    }

    if (inferred && offset < module->code_size)
        share_inferred_rule(arena->programs->shared, module->code_base + offset, rule);
}

struct rule_listener tables_rule_listener(struct arena *arena)
{
    return (struct rule_listener){arena, share_rule};
}

static struct bpf_set *mapping_table_set(const struct arena *arena, pid_t pid)
{
    return &arena->programs->shared->mapping_tables[bpf_hash(pid, BPF_MAPPING_TABLE_SET_BITS)];
}

static void add_mapping(struct bpf_mapping_table *table, const process_runtimes *runtimes,
                        const struct mapping *mapping, uint64_t time_ns)
{
    if (mapping->is_gone || mapping->kernel_page)
        return;

    uint64_t trusted_ns = mapping->replaced_ns + REPLACED_QUARANTINE_NS;
    if (mapping->replaced_ns && time_ns < trusted_ns) {
        table->refresh_ns = MIN(table->refresh_ns, trusted_ns);
        return;
    }

    struct bpf_mapping entry = {mapping->start, mapping->end - mapping->start, 0};
    const struct module *module = mapping->module;
    const struct process_runtime *stepper = process_runtimes_stepper(runtimes, mapping);
    if (stepper) {
        entry.code_address = bpf_stepped_code(process_runtime_id(stepper));
    } else if (module) {
        if (mapping->offset >= module->code_size)
            return;
        entry.size = MIN(entry.size, module->code_size - mapping->offset);
        entry.code_address = module->code_base + mapping->offset;
    }
    table->mappings[table->count++] = entry;
}

/* Only a sample's walk gives a module its table. Nothing tells which JIT code is in use. */
static bool is_in_use(const struct mapping *mapping)
{
    return mapping->module && mapping->module->table;
}

/* Mappings in use come first for the room. Code in those left out takes the slow path. */
static void fill_mapping_table(struct bpf_mapping_table *table, const struct process *process,
                               uint64_t time_ns)
{
    const struct mappings *mappings = &process->mappings;
    size_t spare = BPF_MAX_MAPPINGS;
    if (mappings->list.count > BPF_MAX_MAPPINGS) {
        table->refresh_ns = time_ns + CROWDED_REFRESH_NS;
        vector_for_each (mapping, &mappings->list)
            spare -= spare && is_in_use(mapping);
    }

    vector_for_each (mapping, &mappings->list) {
        bool in_use = is_in_use(mapping);
        if (table->count == BPF_MAX_MAPPINGS || (!in_use && !spare))
            continue;
        spare -= !in_use;
        add_mapping(table, &process->runtimes, mapping, time_ns);
    }
}

void tables_share_mappings(struct arena *arena, struct process *process,
                           const struct bpf_identity *identity, uint64_t time_ns)
{
    const struct mappings *mappings = &process->mappings;
    uint32_t *slot = set_obtain(mapping_table_set(arena, process->pid), process->pid);
    const struct bpf_mapping_table *present = arena_block(arena, slot);
    bool is_current = present->version == mappings->version && time_ns < present->refresh_ns;
    bool is_recent = time_ns < process->shared_ns + mappings->list.count * PAUSE_PER_MAPPING_NS;
    if (!memcmp(&present->identity, identity, sizeof(*identity)) && (is_current || is_recent))
        return;
    process->shared_ns = time_ns;

    size_t count = MIN(mappings->list.count, BPF_MAX_MAPPINGS);
    struct bpf_mapping_table *table =
        arena_allocate(arena, sizeof(*table) + count * sizeof(*table->mappings));
    *table = (struct bpf_mapping_table){
        .identity = *identity, .version = mappings->version, .refresh_ns = UINT64_MAX};
    fill_mapping_table(table, process, time_ns);
    arena_publish(arena, slot, table);
}

void tables_withdraw_mappings(struct arena *arena, pid_t pid)
{
    set_remove(mapping_table_set(arena, pid), pid);
}
