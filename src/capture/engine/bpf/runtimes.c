#include "capture/engine/bpf/runtimes.h"

#include <elf.h>
#include <unistd.h>

#include "capture/engine/bpf/sets.h"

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

static void withdraw(struct bpf_runtime_set *set, pid_t pid)
{
    uint32_t *is_used = set_find(&set->pids, pid);
    if (!is_used)
        return;
    __atomic_store_n(&set->entries[is_used - set->pids.values].pid, 0, __ATOMIC_RELEASE);
    *is_used = false;
}

static struct bpf_runtime *claim(struct bpf_runtime_set *set, uint32_t key)
{
    uint32_t *is_used = set_obtain(&set->pids, key);
    *is_used = true;
    return &set->entries[is_used - set->pids.values];
}

/* A process that loses its entry loses a sample's frames, so those that have ended go first. */
static struct bpf_runtime *obtain_entry(struct bpf_runtime_set *set,
                                        const struct processes *processes, pid_t pid)
{
    for (size_t way = 0; way < BPF_WAYS; way++) {
        const struct process *holder = table_get_pointer(&processes->by_pid, set->pids.keys[way]);
        if (!holder || !holder->living_count)
            set->pids.values[way] = false;
    }
    return claim(set, pid);
}

static void publish(struct bpf_runtime *slot, struct bpf_runtime entry)
{
    if (!memcmp(slot, &entry, sizeof(entry)))
        return;

    uint32_t key = entry.pid;
    __atomic_store_n(&slot->pid, 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    entry.pid = 0;
    *slot = entry;
    __atomic_store_n(&slot->pid, key, __ATOMIC_RELEASE);
}

/* With this, the kernel finds the runtime by itself in the next process that maps the file. */
static void share_file(struct bpf_shared *shared, const struct process_runtime *runtime,
                       struct bpf_runtime entry)
{
    const struct object *object = runtime->module->object;
    uint64_t page_bytes = sysconf(_SC_PAGESIZE);
    vector_for_each (segment, &object->segments) {
        if (segment->type != PT_LOAD || !(segment->flags & PF_X))
            continue;

        uint64_t start = runtime->bias + segment->address - segment->address % page_bytes;
        struct bpf_runtime file = entry;
        file.pid = bpf_runtime_file_key(object->image.size, segment->offset / page_bytes);
        file.anchor -= start;
        file.code_start -= start;

        struct bpf_runtime_set *set =
            &shared->runtime_files[bpf_hash(file.pid, BPF_RUNTIME_FILE_SET_BITS)];
        publish(claim(set, file.pid), file);
    }
    shared->has_runtime_files = true;
}

void runtimes_share(struct bpf_shared *shared, struct intern *layouts,
                    const struct processes *processes, pid_t pid)
{
    struct bpf_runtime_set *set = &shared->runtimes[bpf_hash(pid, BPF_RUNTIME_SET_BITS)];
    const struct process *process = table_get_pointer(&processes->by_pid, pid);
    const struct module *module = process ? process->runtime.module : NULL;
    uint32_t layout;
    if (!module || !share_layout(shared, layouts, module->runtime->layout, &layout)) {
        withdraw(set, pid);
        return;
    }

    uint64_t name = 0;
    memcpy(&name, process->name, strnlen(process->name, sizeof(name)));
    uint64_t bit = bpf_hash(name, BPF_RUNTIME_NAME_BITS);
    shared->runtime_names[bit / 8] |= 1 << bit % 8;

    struct bpf_runtime entry = {
        .pid = pid,
        .layout = layout,
        .walker = module->runtime->type->walker,
        .anchor = process_runtime_anchor(&process->runtime),
        .code_start = process->runtime.code_start,
        .code_size = process->runtime.code_end - process->runtime.code_start,
    };
    publish(obtain_entry(set, processes, pid), entry);
    share_file(shared, &process->runtime, entry);
}
