#include "capture/heap/ledger.h"

#include "capture/heap/ledger_mappings.h"

/* The block that a thread's latest realloc() was given. */
struct aside {
    uint64_t address;
    struct charge charge;
};

struct space {
    struct table blocks; /* address → index in `charges` + 1 */
    VECTOR(struct charge) charges;
    VECTOR(size_t) spare_charges;
    struct table asides; /* tid → struct aside */
    struct live_mappings mappings;
    struct charge held; /* the sum over `blocks` */
    struct ledger_peaks peaks;
};

struct ledger {
    struct accounts accounts;
    struct table spaces;
};

static void space_free(struct space *space)
{
    table_deinit(&space->blocks);
    vector_deinit(&space->charges);
    vector_deinit(&space->spare_charges);
    table_for_each (entry, &space->asides)
        free(entry->pointer);
    table_deinit(&space->asides);
    live_mappings_deinit(&space->mappings);
    free(space);
}

struct ledger *ledger_new(struct profile *profile)
{
    struct ledger *ledger = xcalloc(1, sizeof(*ledger));
    accounts_init(&ledger->accounts, profile);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    table_for_each (entry, &ledger->spaces)
        space_free(entry->pointer);
    table_deinit(&ledger->spaces);
    accounts_deinit(&ledger->accounts);
    free(ledger);
}

static void release_charge(struct ledger *ledger, uint64_t time_ns, struct space *space,
                           const struct charge *charge)
{
    space->held.bytes -= charge->bytes;
    space->held.count -= charge->count;
    accounts_release(&ledger->accounts, time_ns, charge);
}

static void hold_block(struct ledger *ledger, uint64_t time_ns, struct space *space,
                       uint64_t address, const struct charge *charge)
{
    uint64_t slot = table_get(&space->blocks, address);
    if (slot) {
        release_charge(ledger, time_ns, space, &space->charges.items[slot - 1]);
    } else if (space->spare_charges.count) {
        slot = space->spare_charges.items[--space->spare_charges.count];
    } else {
        slot = space->charges.count + 1;
        vector_resize(&space->charges, slot);
    }

    table_set(&space->blocks, address, slot);
    space->charges.items[slot - 1] = *charge;
    accounts_hold(&ledger->accounts, time_ns, charge);

    space->held.bytes += charge->bytes;
    space->held.count += charge->count;
    space->peaks.bytes = MAX(space->peaks.bytes, space->held.bytes);
    space->peaks.blocks = MAX(space->peaks.blocks, space->held.count / ONE_BLOCK);
}

/* Returns what the block was charged, until the next one is held; NULL if it was not live. */
static const struct charge *release_block(struct ledger *ledger, uint64_t time_ns,
                                          struct space *space, uint64_t address)
{
    uint64_t slot = space ? table_get(&space->blocks, address) : 0;
    if (!slot)
        return NULL;
    table_remove(&space->blocks, address);
    vector_push(&space->spare_charges, slot);
    release_charge(ledger, time_ns, space, &space->charges.items[slot - 1]);
    return &space->charges.items[slot - 1];
}

void ledger_allocate(struct ledger *ledger, uint64_t time_ns, const struct ledger_block *block,
                     const struct ledger_site *site)
{
    struct space *space = table_get_pointer(&ledger->spaces, block->space);
    if (!space) {
        space = xcalloc(1, sizeof(*space));
        table_set_pointer(&ledger->spaces, block->space, space);
    }

    struct charge charge = accounts_allocate(&ledger->accounts, time_ns, block, site);
    if (block->is_mapping)
        live_mappings_add(&space->mappings, &ledger->accounts, time_ns, block, &charge);
    else
        hold_block(ledger, time_ns, space, block->address, &charge);
}

void ledger_release(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint64_t address)
{
    release_block(ledger, time_ns, table_get_pointer(&ledger->spaces, space), address);
}

void ledger_unmap(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint64_t start,
                  uint64_t size)
{
    struct space *known = table_get_pointer(&ledger->spaces, space);
    if (known)
        live_mappings_remove(&known->mappings, &ledger->accounts, time_ns, start, size);
}

void ledger_set_aside(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint32_t tid,
                      uint64_t address)
{
    struct space *known = table_get_pointer(&ledger->spaces, space);
    const struct charge *charge = release_block(ledger, time_ns, known, address);
    if (!charge)
        return;

    struct aside *aside = table_get_pointer(&known->asides, tid);
    if (!aside) {
        aside = xmalloc(sizeof(*aside));
        table_set_pointer(&known->asides, tid, aside);
    }
    *aside = (struct aside){address, *charge};
}

void ledger_restore(struct ledger *ledger, uint64_t time_ns, uint32_t space, uint32_t tid,
                    uint64_t address)
{
    struct space *known = table_get_pointer(&ledger->spaces, space);
    struct aside *aside = known ? table_get_pointer(&known->asides, tid) : NULL;
    if (!aside || aside->address != address)
        return;
    hold_block(ledger, time_ns, known, address, &aside->charge);
    table_remove(&known->asides, tid);
    free(aside);
}

struct ledger_peaks ledger_space_peaks(const struct ledger *ledger, uint32_t space)
{
    const struct space *known = table_get_pointer(&ledger->spaces, space);
    return known ? known->peaks : (struct ledger_peaks){0};
}

void ledger_end_space(struct ledger *ledger, uint64_t time_ns, uint32_t space)
{
    struct space *known = table_get_pointer(&ledger->spaces, space);
    if (!known)
        return;
    table_for_each (entry, &known->blocks)
        accounts_abandon(&ledger->accounts, time_ns, &known->charges.items[entry->value - 1]);
    live_mappings_abandon(&known->mappings, &ledger->accounts, time_ns);
    table_remove(&ledger->spaces, space);
    space_free(known);
}

void ledger_flush(struct ledger *ledger, uint64_t time_ns)
{
    accounts_flush(&ledger->accounts, time_ns);
}

void ledger_finish(struct ledger *ledger, uint64_t time_ns)
{
    ledger_flush(ledger, time_ns);

    struct profile_heap_point end = ledger->accounts.latest;
    if (time_ns > end.time_ns) {
        end.time_ns = time_ns;
        vector_push(&ledger->accounts.profile->heap_timeline, end);
    }
}

struct ledger_totals ledger_totals(const struct ledger *ledger)
{
    return accounts_totals(&ledger->accounts);
}
