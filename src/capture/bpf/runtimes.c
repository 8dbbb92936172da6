#include "capture/bpf/runtimes.h"

/* Equal builds share a layout. False if there is no room for another. */
static bool share_layout(struct bpf_shared *shared, struct intern *layouts, struct bytes layout,
                         uint32_t *index)
{
    if (intern_find(layouts, layout.data, layout.size, index))
        return true;
    if (intern_count(layouts) == BPF_RUNTIME_LAYOUTS ||
        layout.size > sizeof(*shared->runtime_layouts))
        return false;

    *index = intern_add(layouts, layout.data, layout.size);
    memcpy(shared->runtime_layouts[*index], layout.data, layout.size);
    return true;
}

void runtimes_share(struct bpf_shared *shared, struct intern *layouts, pid_t pid,
                    const struct process *process)
{
    struct bpf_runtime *slot = &shared->runtimes[(uint32_t)pid % BPF_RUNTIME_SLOTS];
    const struct module *module = process ? process->runtime.module : NULL;
    uint32_t layout;
    if (!module || !share_layout(shared, layouts, module->runtime->layout, &layout)) {
        if (slot->pid == (uint32_t)pid)
            __atomic_store_n(&slot->pid, 0, __ATOMIC_RELEASE);
        return;
    }

    uint64_t name = 0;
    memcpy(&name, process->name, strnlen(process->name, sizeof(name)));
    shared->runtime_names[bpf_rule_slot(name, BPF_RUNTIME_NAME_BITS)] = name;

    struct bpf_runtime entry = {
        .pid = pid,
        .layout = layout,
        .walker = module->runtime->type->walker,
        .anchor = process_runtime_anchor(&process->runtime),
        .code_start = process->runtime.code_start,
        .code_size = process->runtime.code_end - process->runtime.code_start,
    };
    if (!memcmp(slot, &entry, sizeof(entry)))
        return;

    __atomic_store_n(&slot->pid, 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    entry.pid = 0;
    *slot = entry;
    __atomic_store_n(&slot->pid, pid, __ATOMIC_RELEASE);
}
