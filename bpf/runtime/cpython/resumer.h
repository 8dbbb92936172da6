/*
 * As a generator yields, 3.12 clears its frame's link a moment before that frame stops being the
 * current one. The frame that resumed it is then in no chain, and has to be worked out.
 *
 * It is the innermost frame of the same C call of the loop. Every frame is either on the data stack
 * or a running generator's, so it is the newest of the one kind or of the other, or there is none.
 */
#pragma once

#include "bpf/runtime/cpython/thread.h"

enum {
    CPYTHON_UNPROVED = -1
};

/* Passes one frame of the data stack's last chunk. Returns 1 at its top, or on a failure. */
GLOBAL int cpython_climb_step(struct scratch *scratch)
{
    const struct cpython_layout *layout = cpython_layout(scratch);
    if (!layout)
        return 1;

    struct cpython_resumer *search = &scratch->walker.cpython.resumer;
    if (search->cursor >= search->goal)
        return 1;
    uint64_t code = runtime_read_word(search->cursor + layout->frame_code);
    uint32_t words = runtime_read_word(code + layout->code_frame_words);
    search->passed = search->cursor;
    search->cursor += (uint64_t)words * sizeof(uint64_t);
    return !words;
}

static long cpython_climb_loop(__attribute__((unused)) uint32_t index, struct loop *loop)
{
    return cpython_climb_step(loop->scratch) ? 1 : 0;
}

/* Leaves the data stack's newest frame, or 0, in `resumer.passed`. False if it is not known. */
UNWIND_INLINE bool cpython_find_newest_call(struct scratch *scratch,
                                            const struct cpython_layout *layout)
{
    struct cpython_walk *walk = &scratch->walker.cpython;
    struct cpython_resumer *search = &walk->resumer;
    uint64_t chunk = runtime_read_word(walk->state + layout->thread_chunk);
    search->goal = runtime_read_word(walk->state + layout->thread_chunk_top);
    search->passed = 0;
    if (!chunk)
        return !search->goal;

    /* The oldest chunk leaves its first word unused. */
    bool is_oldest = !runtime_read_word(chunk + layout->chunk_previous);
    search->cursor = chunk + layout->chunk_frames + (is_oldest ? sizeof(uint64_t) : 0);
    bpf_loop(BPF_MAX_RUNTIME_ENTRIES, cpython_climb_loop, &(struct loop){scratch}, 0);
    return search->cursor == search->goal;
}

/* Passes one frame on the way to a shim. Returns 1 at the end. */
GLOBAL int cpython_depth_step(struct scratch *scratch)
{
    const struct cpython_layout *layout = cpython_layout(scratch);
    if (!layout)
        return 1;

    struct cpython_walk *walk = &scratch->walker.cpython;
    struct cpython_resumer *search = &walk->resumer;
    if (!cpython_read(walk->object, layout->frame_size, search->cursor))
        return 1;
    search->cursor = CPYTHON_FIELD(uint64_t, walk->object, layout->frame_previous);
    if (CPYTHON_FIELD(uint8_t, walk->object, layout->frame_entry) < layout->first_shim_owner) {
        search->steps++;
        return 0;
    }
    search->depth = search->cursor == search->goal ? search->steps : 0;
    return 1;
}

static long cpython_depth_loop(__attribute__((unused)) uint32_t index, struct loop *loop)
{
    return cpython_depth_step(loop->scratch) ? 1 : 0;
}

/* How deep `frame` is in the C call that `outer` made: 0 if outside it, or CPYTHON_UNPROVED. */
UNWIND_INLINE int cpython_depth_in_call(struct scratch *scratch, uint64_t frame, uint64_t outer)
{
    if (!frame)
        return 0;
    scratch->walker.cpython.resumer =
        (struct cpython_resumer){.cursor = frame, .goal = outer, .depth = CPYTHON_UNPROVED};
    bpf_loop(BPF_MAX_RUNTIME_ENTRIES, cpython_depth_loop, &(struct loop){scratch}, 0);
    return scratch->walker.cpython.resumer.depth;
}

/* Points the walk, which has just passed the generator's frame, at its resumer. A stop reason. */
GLOBAL int cpython_find_resumer(struct scratch *scratch)
{
    const struct cpython_layout *layout = cpython_layout(scratch);
    if (!layout || !cpython_find_newest_call(scratch, layout))
        return UNWIND_BAD_RUNTIME_FRAME;

    /* Running generators are listed by their exception states. The last is the thread's own. */
    struct cpython_walk *walk = &scratch->walker.cpython;
    uint64_t call = walk->resumer.passed;
    uint64_t item = runtime_read_word(walk->state + layout->thread_exceptions);
    if (item + layout->exceptions_to_frame == walk->callee)
        item = runtime_read_word(item + layout->exceptions_previous);
    if (!item)
        return UNWIND_BAD_RUNTIME_FRAME;
    uint64_t generator = runtime_read_word(item + layout->exceptions_previous)
                             ? item + layout->exceptions_to_frame
                             : 0;

    uint64_t outer = runtime_read_word(walk->outer_cframe + layout->cframe_frame);
    int call_depth = cpython_depth_in_call(scratch, call, outer);
    int generator_depth = cpython_depth_in_call(scratch, generator, outer);
    if (call_depth == CPYTHON_UNPROVED || generator_depth == CPYTHON_UNPROVED)
        return UNWIND_BAD_RUNTIME_FRAME;

    if (call_depth || generator_depth) {
        walk->frame = call_depth > generator_depth ? call : generator;
        return UNWIND_CONTINUE;
    }
    /* C resumed it. The _PyCFrame lies in the same native frame as the shim, and stands for it. */
    walk->frame = outer;
    return cpython_add(scratch, RUNTIME_CALL_END, walk->cframe, 0) ? UNWIND_CONTINUE
                                                                   : UNWIND_TOO_DEEP;
}
