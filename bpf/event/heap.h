/*
 * Follows calls of an allocator. A block is reported as its call returns, when its address is known
 * and the caller's stack is as it was. A free is reported as it begins, before another thread can
 * be given the same address.
 */
#pragma once

#include "bpf/event/allocator.h"
#include "bpf/sample.h"
#include "preload/heap_event.h"

enum {
    MAP_ANONYMOUS_FLAG = 0x20,
    MAP_FLAGS_ARGUMENT = 3,
    HEAP_OPEN_CALLS = 4,
    HEAP_NESTING_BYTES = 16 << 10
};

struct heap_call {
    uint64_t sp; /* at its entry; 0 if there is no such call */
    uint64_t size;
    uint64_t pointer;
    uint64_t old_size;
    uint64_t action;
};

struct heap_thread {
    struct heap_call call; /* the outermost call under way that has a return probe */
    /*
     * Calls under way of functions that have uprobes on their exits instead. A throw may abandon
     * one for good, and a switch of fibers for a while. So these never hide the calls inside them,
     * and the oldest makes way for the newest.
     */
    struct heap_call open_calls[HEAP_OPEN_CALLS];
    uint64_t next_open_call;
    uint64_t has_opened_calls;
    uint64_t last_block; /* the last one allocated, which an outer call must not report again */
    uint64_t last_size;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct heap_thread);
} heap_threads SEC(".maps");

/* Sends an event that needs no stack, such as a free. */
GLOBAL int heap_send(uint64_t event, uint64_t address, uint64_t size)
{
    struct bpf_sample_record record = {.time_ns = bpf_ktime_get_ns(),
                                       .value = size,
                                       .address = address,
                                       .stop = UNWIND_COMPLETE,
                                       .heap_event = event};
    task_identify(bpf_get_current_task_btf(), &record);
    if (bpf_ringbuf_output(&ring, &record, sizeof(record), sample_wake_flag(false)))
        sample_count_lost();
    return 0;
}

UNWIND_INLINE struct scratch *heap_begin(uint64_t event, uint64_t address, uint64_t size)
{
    struct scratch *scratch = sample_begin();
    if (scratch) {
        scratch->sample.heap_event = event;
        scratch->sample.address = address;
        scratch->sample.value = size;
    }
    return scratch;
}

/* Keeps a block with the probability size / interval. User space weighs it accordingly. */
UNWIND_INLINE bool heap_is_sampled(uint64_t size)
{
    if (!settings.heap_interval)
        return true;
    uint64_t random = (uint64_t)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
    return random % settings.heap_interval < (size ?: 1);
}

/* Whether an outer call is still under way: its return address is then the kernel's trampoline. */
UNWIND_INLINE bool heap_is_under_way(const struct heap_call *call, uint64_t sp)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    return call_returns_to(call->sp, sp, task->mm->uprobes_state.xol_area->vaddr);
}

/* Saturates, since the allocator refuses a product that overflows. */
UNWIND_INLINE uint64_t heap_size(const struct call_registers *registers, union allocator_call how)
{
    uint64_t size = registers_argument(registers, how.size);
    if (how.count == ALLOCATOR_NO_ARGUMENT)
        return size;
    uint64_t count = registers_argument(registers, how.count);
    return size >> 32 && count >> 32 ? UINT64_MAX : size * count;
}

/* Ends the open call at `sp` and returns its index, or HEAP_OPEN_CALLS if there is none. */
GLOBAL int heap_close_call(struct heap_thread *thread, uint64_t sp)
{
    for (int i = 0; thread && i < HEAP_OPEN_CALLS; i++) {
        if (thread->open_calls[i].sp == sp) {
            thread->open_calls[i].sp = 0;
            return i;
        }
    }
    return HEAP_OPEN_CALLS;
}

GLOBAL int heap_open_call(struct heap_thread *thread, const struct heap_call *call)
{
    if (!thread || !call)
        return 0;

    uint64_t index = 0;
    while (index < HEAP_OPEN_CALLS && thread->open_calls[index].sp)
        index++;
    if (index == HEAP_OPEN_CALLS)
        index = thread->next_open_call++;
    OPAQUE(index);
    thread->open_calls[index % HEAP_OPEN_CALLS] = *call;
    thread->has_opened_calls = true;
    thread->last_block = thread->last_size = 0;
    return 0;
}

GLOBAL int heap_is_in_open_call(const struct heap_thread *thread, uint64_t sp)
{
    for (int i = 0; thread && i < HEAP_OPEN_CALLS; i++) {
        if (thread->open_calls[i].sp - sp < HEAP_NESTING_BYTES)
            return true;
    }
    return false;
}

/*
 * Notes the arguments at a function's entry. A call at the same sp as the one under way is its tail
 * call, and takes its place.
 */
UNWIND_INLINE void heap_enter(const struct call_registers *registers, uint64_t cookie)
{
    struct heap_thread *thread = bpf_task_storage_get(&heap_threads, bpf_get_current_task_btf(), 0,
                                                      BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread) {
        sample_count_lost();
        return;
    }

    union allocator_call how = {.cookie = cookie};
    struct heap_call call = {.sp = registers->sp,
                             .size = heap_size(registers, how),
                             .pointer = registers_argument(registers, how.pointer),
                             .action = how.action};
    if (call.sp < thread->call.sp && heap_is_under_way(&thread->call, call.sp))
        return;
    if (thread->has_opened_calls)
        heap_close_call(thread, call.sp);

    if (how.action == ALLOCATOR_MAP) {
        call.size = registers_argument(registers, 1);
        if (heap_is_in_open_call(thread, call.sp) ||
            !(registers_argument(registers, MAP_FLAGS_ARGUMENT) & MAP_ANONYMOUS_FLAG))
            call.sp = 0;
    } else if (how.action == ALLOCATOR_REMAP) {
        call.pointer = registers_argument(registers, 0);
        call.old_size = registers_argument(registers, 1);
        call.size = registers_argument(registers, 2);
    } else if (how.action == ALLOCATOR_REALLOCATE && call.pointer) {
        heap_send(HEAP_SET_ASIDE, call.pointer, 0);
    }
    if (how.has_exit_probes)
        heap_open_call(thread, &call);
    else
        thread->call = call;
}

/* What a call that has returned `result` allocated, or 0. */
GLOBAL uint64_t heap_block_of(const struct heap_call *call, uint64_t result)
{
    if (!call)
        return 0;

    switch (call->action) {
    case ALLOCATOR_THROUGH:
        return (uint32_t)result ? 0 : runtime_read_word(call->pointer);
    case ALLOCATOR_REALLOCATE:
        if (!result && call->size && call->pointer)
            heap_send(HEAP_RESTORED, call->pointer, 0);
        return result;
    case ALLOCATOR_RESIZE:
        return result >= call->size ? call->pointer : 0;
    case ALLOCATOR_REMAP:
    case ALLOCATOR_MAP:
        if (result == UINT64_MAX)
            return 0;
        if (call->action == ALLOCATOR_REMAP)
            heap_send(HEAP_UNMAPPED, call->pointer, call->old_size);
        return result;
    default:
        return result;
    }
}

UNWIND_INLINE struct heap_thread *heap_thread_if_known(void)
{
    return bpf_task_storage_get(&heap_threads, bpf_get_current_task_btf(), 0, 0);
}

/*
 * Handles the end of a call. Like the functions below that return a scratch, it returns one only if
 * there is a block to report, and the caller then adds the stack. `may_be_reported` says that a
 * call inside this one may have reported the block already.
 */
UNWIND_INLINE struct scratch *heap_end_call(struct heap_thread *thread,
                                            const struct heap_call *call, uint64_t result,
                                            bool may_be_reported)
{
    /* The default report looks past operator new by its name. */
    bool is_inside = may_be_reported && call->action != ALLOCATOR_NEW;
    uint64_t block = call->action == ALLOCATOR_ALLOCATE ? result : heap_block_of(call, result);
    bool is_mapping = call->action == ALLOCATOR_MAP || call->action == ALLOCATOR_REMAP;
    if (!block || (may_be_reported && block - thread->last_block < (thread->last_size ?: 1)))
        return NULL;

    thread->last_block = block;
    thread->last_size = call->size;
    if (!is_mapping && !heap_is_sampled(call->size))
        return NULL;
    return heap_begin(is_mapping  ? HEAP_MAPPED
                      : is_inside ? HEAP_ALLOCATED_INSIDE
                                  : HEAP_ALLOCATED,
                      block, call->size);
}

UNWIND_INLINE struct scratch *heap_return(const struct registers *context)
{
    struct call_registers registers = registers_of_call(context);
    struct heap_thread *thread = heap_thread_if_known();
    if (!thread || registers_sp_at_entry(&registers) != thread->call.sp)
        return NULL;

    thread->call.sp = 0;
    return heap_end_call(thread, &thread->call, registers.result, false);
}

/*
 * For a probe on a jump towards the function's `ret`: sets `registers` to what a probe on the `ret`
 * would see. False if the jump leads elsewhere this time.
 */
GLOBAL int heap_reach_exit(struct call_registers *registers, uint64_t cookie)
{
    union allocator_call how = {.cookie = cookie};
    const uint64_t *saved = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    if (!registers || (how.exit.condition != ALLOCATOR_ALWAYS &&
                       registers_say_zero(saved) != (how.exit.condition == ALLOCATOR_IF_ZERO)))
        return false;

    uint64_t result = 0;
    if (how.exit.result < sizeof(struct registers) / sizeof(*saved))
        bpf_probe_read_kernel(&result, sizeof(result), saved + how.exit.result);
    registers->result = result;
    registers->sp += how.exit.frame_words * sizeof(uint64_t);
    return true;
}

/*
 * Handles an event from the preloaded library. An allocator that has uprobes may get its block from
 * one that the library wraps; the block then counts once.
 */
UNWIND_INLINE struct scratch *heap_marker(const struct call_registers *registers)
{
    uint64_t block = registers->arguments[0];
    uint64_t size = registers->arguments[1];
    uint64_t weight = registers->arguments[2];
    uint32_t event = registers->arguments[3];
    if (event != PRELOAD_ALLOCATED) {
        heap_send(event == PRELOAD_FREED       ? HEAP_FREED
                  : event == PRELOAD_SET_ASIDE ? HEAP_SET_ASIDE
                                               : HEAP_RESTORED,
                  block, 0);
        return NULL;
    }

    struct heap_thread *thread = heap_thread_if_known();
    if (thread) {
        if (registers->sp < thread->call.sp && heap_is_under_way(&thread->call, registers->sp))
            return NULL;
        thread->last_block = block;
        thread->last_size = size;
    }
    struct scratch *scratch =
        weight || heap_is_sampled(size) ? heap_begin(HEAP_ALLOCATED, block, size) : NULL;
    if (scratch)
        scratch->sample.weight = weight;
    return scratch;
}

OWN_FRAME struct scratch *heap_probe(const struct registers *context)
{
    uint64_t cookie = bpf_get_attach_cookie((void *)context);
    struct call_registers registers = registers_of_call(context);
    union allocator_call how = {.cookie = cookie};
    if (how.action == ALLOCATOR_MARKER)
        return heap_marker(&registers);

    if (how.action == ALLOCATOR_FREE || how.action == ALLOCATOR_UNMAP) {
        uint64_t block = registers_argument(&registers, how.pointer);
        if (block)
            heap_send(how.action == ALLOCATOR_FREE ? HEAP_FREED : HEAP_UNMAPPED, block,
                      registers_argument(&registers, 1));
        return NULL;
    }

    if (how.action == ALLOCATOR_NEW_EXIT || how.action == ALLOCATOR_EARLY_EXIT) {
        struct heap_thread *thread = heap_thread_if_known();
        if (!thread || (how.action == ALLOCATOR_EARLY_EXIT && !heap_reach_exit(&registers, cookie)))
            return NULL;
        uint64_t index = (uint32_t)heap_close_call(thread, registers.sp);
        OPAQUE(index);
        if (index >= HEAP_OPEN_CALLS)
            return NULL;
        return heap_end_call(thread, &thread->open_calls[index], registers.result, true);
    }

    heap_enter(&registers, cookie);
    return NULL;
}
