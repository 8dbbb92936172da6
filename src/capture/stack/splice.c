#include "capture/stack/splice.h"

struct placement {
    const struct splice *splice;
    spliced_frames *frames;
    size_t unplaced;   /* the first of `frames` that has no native frame yet */
    size_t native;     /* the first native frame that is not spoken for */
    size_t idle_loops; /* how many frames of the loop were passed that run no frames */
    enum unwind_stop stop;
};

static bool is_loop(const struct splice *splice, size_t index)
{
    const struct process_runtime *runtime = &splice->process->runtime;
    return runtime_is_in_loop(runtime->module->runtime,
                              splice->stack->addresses[index] - runtime->bias);
}

static size_t count_loops(const struct splice *splice, size_t from, size_t to)
{
    size_t count = 0;
    for (size_t i = from; i < to; i++)
        count += is_loop(splice, i);
    return count;
}

static void fail(struct placement *placement, enum unwind_stop stop)
{
    if (placement->stop == UNWIND_COMPLETE)
        placement->stop = stop;
}

/* Gives the frames that are waiting to the native frame `index`. */
static void place(struct placement *placement, size_t index)
{
    const struct splice *splice = placement->splice;
    spliced_frames *frames = placement->frames;
    if (index == splice->stack->count && placement->unplaced < frames->count &&
        splice->reaches_root) {
        fail(placement, UNWIND_BAD_RUNTIME_FRAME);
        frames->count = placement->unplaced;
    }

    for (; placement->unplaced < frames->count; placement->unplaced++)
        frames->items[placement->unplaced].native = index;
    if (index < splice->stack->count) {
        placement->idle_loops += count_loops(splice, placement->native, index);
        placement->native = index + 1;
    }
}

static size_t native_holding(const struct placement *placement, uint64_t address)
{
    const struct unwind_stack *stack = placement->splice->stack;
    for (size_t i = placement->native; i + 1 < stack->count; i++) {
        if (stack->stack_pointers[i] <= address && address < stack->stack_pointers[i + 1])
            return i;
    }
    return stack->count;
}

static size_t next_loop(const struct placement *placement)
{
    size_t index = placement->native;
    while (index < placement->splice->stack->count && !is_loop(placement->splice, index))
        index++;
    return index;
}

static size_t count_lone_frames(const struct raw_runtime *runtime)
{
    size_t count = 0;
    for (size_t i = 0; i < runtime->count; i++)
        count += runtime->entries[i].kind == RUNTIME_LONE_FRAME;
    return count;
}

/* The innermost call of the loop may not have linked its frame yet, or may have unlinked it. */
static void skip_loop_without_frame(struct placement *placement)
{
    const struct splice *splice = placement->splice;
    const struct raw_runtime *runtime = &splice->sample->runtime;
    if (runtime->count && runtime->entries[runtime->count - 1].kind == RUNTIME_LONE_FRAME &&
        splice->reaches_root && runtime->stop == UNWIND_COMPLETE &&
        count_loops(splice, 0, splice->stack->count) == count_lone_frames(runtime) + 1)
        placement->native = next_loop(placement) + 1;
}

static bool add_frame(struct placement *placement, const struct runtime_entry *entry)
{
    const struct splice *splice = placement->splice;
    uint32_t frame;
    enum function_result result =
        functions_frame(splice->functions, splice->profile,
                        splice->process->runtime.module->runtime, entry, &frame);
    if (result == FUNCTION_SHOWN)
        vector_push(placement->frames, (struct spliced_frame){.frame = frame});
    if (result == FUNCTION_BAD)
        fail(placement, UNWIND_BAD_RUNTIME_NAME);
    return result != FUNCTION_BAD;
}

enum unwind_stop splice_runtime_frames(const struct splice *splice, spliced_frames *frames)
{
    const struct raw_runtime *runtime = &splice->sample->runtime;
    size_t native_count = splice->stack->count;
    frames->count = 0;

    /* The kernel did not know of this runtime yet, or still knew one from before an exec. */
    if (runtime->anchor != process_runtime_anchor(&splice->process->runtime))
        return count_loops(splice, 0, native_count) ? UNWIND_RUNTIME_FRAMES_MISSING
                                                    : UNWIND_COMPLETE;

    struct placement placement = {.splice = splice, .frames = frames, .stop = runtime->stop};
    skip_loop_without_frame(&placement);
    for (const struct runtime_entry *entry = runtime->entries;
         entry < runtime->entries + runtime->count; entry++) {
        if (entry->kind == RUNTIME_CALL_END)
            place(&placement, native_holding(&placement, entry->value));
        else if (!add_frame(&placement, entry))
            break;
        else if (entry->kind == RUNTIME_LONE_FRAME)
            place(&placement, next_loop(&placement));
    }

    /* Frames before a break in the chain belong to the next call of the loop. */
    if (placement.unplaced < frames->count) {
        fail(&placement, UNWIND_BAD_RUNTIME_FRAME);
        place(&placement, next_loop(&placement));
    }

    /* Without a mark at the end of each call, a chain that was cut short only leaves loops over. */
    size_t left_over = count_loops(splice, placement.native, native_count);
    bool is_lone = runtime->count && runtime->entries[0].kind == RUNTIME_LONE_FRAME;
    if (placement.idle_loops > 1 || (is_lone && left_over) || (!runtime->count && left_over > 1))
        fail(&placement, UNWIND_RUNTIME_FRAMES_MISSING);
    return placement.stop;
}
