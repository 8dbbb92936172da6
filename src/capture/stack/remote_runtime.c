#include "capture/stack/remote_runtime.h"

#include "capture/stack/remote_helpers.h"

/* After the helpers, which it needs. */
#include "bpf/runtime/cpython/walk.h"

struct remote_runtime *remote_runtime_new(struct remote_memory *memory, struct functions *functions,
                                          uint64_t seed)
{
    struct remote_runtime *walker = xcalloc(1, sizeof(*walker));
    walker->memory = memory;
    walker->functions = functions;
    walker->seed = seed;
    return walker;
}

struct raw_runtime remote_runtime_walk(struct remote_runtime *walker, const struct process *process,
                                       uint64_t thread_pointer)
{
    const struct runtime *runtime = process->runtime.module->runtime;
    if (!thread_pointer || runtime->type->walker != RUNTIME_WALKER_CPYTHON ||
        runtime->layout.size > sizeof(*walker->shared.runtime_layouts))
        return (struct raw_runtime){0};

    struct scratch *scratch = &walker->scratch;
    memcpy(walker->shared.runtime_layouts[0], runtime->layout.data, runtime->layout.size);
    walker->thread_pointer = thread_pointer;
    scratch->sample.tid = walker->memory->task.tid;
    scratch->code_seed = runtime_mix(walker->seed, process->serial);
    scratch->runtime = (struct bpf_runtime_record){
        .anchor = process_runtime_anchor(&process->runtime), .stop = UNWIND_TOO_DEEP};

    walking = walker;
    cpython_walk(scratch);
    walking = NULL;
    return (struct raw_runtime){scratch->runtime.anchor, scratch->runtime_entries,
                                scratch->runtime.count, scratch->runtime.stop};
}
