#include "process/unmapped.h"

/* Reading a process's mappings holds it up, so their number must have grown by this much. */
enum {
    MIN_GROWTH = 8,
    GROWTH_DIVISOR = 4,
};

static void add_present(void *context, const struct mapping_record *record)
{
    mappings_add(context, record, NULL);
}

/* Returns how many. A runtime's code stays, since the process refers to its module. */
static size_t mark_gone(struct process *process)
{
    const struct thread *living = process->threads;
    while (living && living->exit_ns)
        living = living->next;

    CLEANUP(mappings_deinit) struct mappings present = {0};
    if (living)
        error_free(procfs_visit_mappings(living->tid, add_present, &present));
    if (!present.list.count)
        return 0;

    size_t count = 0;
    vector_for_each (mapping, &process->mappings.list) {
        bool is_runtime = false;
        vector_for_each (runtime, &process->runtimes)
            is_runtime |= mapping->module == runtime->module;
        mapping->is_gone = !is_runtime && !mappings_overlap(&present, mapping->start, mapping->end);
        count += mapping->is_gone;
    }
    return count;
}

static void sweep(struct processes *processes, struct process *process)
{
    struct mappings *mappings = &process->mappings;
    mappings_drop_gone(mappings);

    size_t count = mappings->list.count;
    size_t swept = process->swept_mapping_count;
    if (!swept || count < swept)
        process->swept_mapping_count = count;
    if (!swept || count < swept + MAX(MIN_GROWTH, swept / GROWTH_DIVISOR))
        return;

    size_t gone = mark_gone(process);
    process->swept_mapping_count = count - gone;
    if (gone) {
        mappings->version++;
        vector_push(&processes->changed, process->pid);
    }
}

void unmapped_sweep(struct processes *processes)
{
    table_for_each (entry, &processes->by_pid)
        sweep(processes, entry->pointer);
}
