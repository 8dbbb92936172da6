/*
 * Finds the system calls after which a thread could read a breakpoint as data, or run a copy of
 * one, and keeps the thread in the kernel until the guardian has put the file's bytes back.
 *
 * The kernel writes a file's probes into every private, read-only mapping of it, and again whenever
 * such a mapping is split or grows. And a program that moves its code to huge pages copies the
 * breakpoints to memory where the kernel takes them for the program's own.
 */
#pragma once

#include <asm/unistd.h>
#include <linux/mman.h>

#include "bpf/post.h"

enum {
    VMA_WRITE = 0x2,
    VMA_EXEC = 0x4,
    VMA_MAY_SHARE = 0x80,
    MAPPING_ERROR_BUSY = -16,
    MAPPING_MAX_ERRNO = 4095,
    MAPPING_ANCESTORS = 4,
    MAPPING_MAX_TRIES = 1 << 16,
    MAPPING_MAX_SPINS = 1 << 23,
    MAPPING_THREADS = 4096,
};

struct mapping_thread {
    struct bpf_file_range due;   /* at the end of the present call; address 0 for its result */
    struct bpf_file_range moved; /* code that the thread has replaced, and may still be copying */
    uint64_t exec_count;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAPPING_THREADS);
    __type(key, uint64_t);
    __type(value, struct mapping_thread);
} mapping_threads SEC(".maps");

UNWIND_INLINE bool mapping_watch_concerns(int64_t number)
{
    return number == __NR_mmap || number == __NR_munmap || number == __NR_mremap ||
           number == __NR_mprotect || number == __NR_madvise || number == __NR_mlock ||
           number == __NR_munlock;
}

/* A child has its parent's breakpoints. */
GLOBAL int mapping_watch_has_probes(void)
{
    const struct bpf_shared *state = only_value(&shared);
    const struct task_struct *task = bpf_get_current_task_btf();
    for (int level = 0; state && level <= MAPPING_ANCESTORS; level++) {
        uint32_t pid =
            settings.pid_namespace
                ? task_visible_id((uint64_t)BPF_CORE_READ(task, group_leader, thread_pid))
                : BPF_CORE_READ(task, tgid);
        if (state->waits.probed_pids[pid % BPF_FILTER_SLOTS])
            return true;
        task = BPF_CORE_READ(task, real_parent);
    }
    return false;
}

/* The file's size if it may have probes, or else 0. An overlay changes its inode, but not this. */
UNWIND_INLINE uint64_t mapping_probed_size(const struct file *file)
{
    const struct bpf_shared *state = only_value(&shared);
    uint64_t size = BPF_CORE_READ(file, f_inode, i_size);
    return state && state->waits.probed_sizes[bpf_size_slot(size)] ? size : 0;
}

UNWIND_INLINE const struct file *mapping_file_of(uint32_t fd)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    const struct file *file = NULL;
    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
    return file;
}

struct mapping_search {
    uint64_t address;
    uint64_t flags;
    struct bpf_file_range found; /* the offset is in pages */
};

static long mapping_take(__attribute__((unused)) struct task_struct *task,
                         struct vm_area_struct *area, struct mapping_search *search)
{
    search->flags = BPF_CORE_READ(area, vm_flags);
    search->found.file_size = mapping_probed_size(BPF_CORE_READ(area, vm_file));
    search->found.address = BPF_CORE_READ(area, vm_start);
    search->found.length = BPF_CORE_READ(area, vm_end) - search->found.address;
    search->found.offset = BPF_CORE_READ(area, vm_pgoff);
    return 0;
}

/* The helper does not wait for another thread that is changing the mappings. */
static long mapping_try_search(__attribute__((unused)) uint32_t index,
                               struct mapping_search *search)
{
    struct mapping_search own = {0};
    long result = bpf_find_vma(bpf_get_current_task_btf(), search->address, mapping_take, &own, 0);
    search->flags = own.flags;
    search->found = own.found;
    return result == MAPPING_ERROR_BUSY ? 0 : 1;
}

/* Gives the private, read-only or executable mapping of a probed file at `address`, or a
 * `file_size` of 0. */
GLOBAL int mapping_find(uint64_t address, struct bpf_file_range *range)
{
    const struct bpf_shared *state = only_value(&shared);
    struct mapping_search search = {.address = address};
    bpf_loop(MAPPING_MAX_TRIES, mapping_try_search, &search, 0);
    if (!state || !range)
        return 0;

    *range = search.found;
    range->offset *= state->waits.page_bytes;
    range->is_moved_code = (search.flags & VMA_EXEC) != 0;
    if (search.flags & VMA_MAY_SHARE || (search.flags & VMA_WRITE && !range->is_moved_code))
        range->file_size = 0;
    return 0;
}

/* Cuts the range down to what lies in the other one. Returns whether anything is left. */
UNWIND_INLINE bool mapping_clip(struct bpf_file_range *range, uint64_t address, uint64_t length)
{
    uint64_t start = address > range->address ? address : range->address;
    uint64_t end = range->address + range->length;
    end = address + length < end ? address + length : end;
    range->offset += start - range->address;
    range->address = start;
    range->length = end - start;
    return range->file_size && start < end;
}

/* For a call that takes away what is mapped there. The range may begin before the code does. */
GLOBAL int mapping_note_replaced(struct mapping_thread *thread, uint64_t address, uint64_t length,
                                 uint64_t looks_inside)
{
    struct bpf_file_range old = {0};
    mapping_find(address, &old);
    if (looks_inside && !(old.file_size && old.is_moved_code))
        mapping_find(address + length / 2, &old);
    if (thread && old.is_moved_code && mapping_clip(&old, address, length))
        thread->moved = old;
    return 0;
}

/* For a call after which the memory there may hold a copy of replaced code. */
GLOBAL int mapping_note_filled(struct mapping_thread *thread, uint64_t address, uint64_t length)
{
    if (!thread)
        return 0;
    struct bpf_file_range part = thread->moved;
    if (mapping_clip(&part, address, length))
        thread->due = part;
    return 0;
}

/* For a call that may split the mapping there, move it or let it grow. */
GLOBAL int mapping_note_changed(struct mapping_thread *thread, int64_t number,
                                const struct system_call_arguments *arguments)
{
    if (!thread || !arguments)
        return 0;
    const __u64 *words = arguments->words;
    struct bpf_file_range range = {0};
    mapping_find(words[0], &range);
    bool goes_whole =
        number == __NR_munmap && words[0] == range.address && words[1] >= range.length;
    bool becomes_code = number == __NR_mprotect && words[2] & PROT_EXEC;
    if (!range.file_size || range.is_moved_code || goes_whole || becomes_code)
        return 0;

    if (number == __NR_mremap) {
        range.offset += words[0] - range.address;
        range.address = 0;
        range.length = words[2];
    }
    thread->due = range;
    return 0;
}

/* glibc's loader first maps all of a library read-only, with MAP_DENYWRITE, and then its parts. */
UNWIND_INLINE void mapping_note_mmap(struct mapping_thread *thread, const __u64 *words)
{
    uint64_t protection = words[2];
    uint64_t flags = words[3];
    uint64_t size = flags & MAP_ANONYMOUS ? 0 : mapping_probed_size(mapping_file_of(words[4]));
    if (size && (protection & PROT_EXEC || flags & MAP_DENYWRITE)) {
        /* A copy in another file has another size. */
        thread->moved.file_size = 0;
    } else if (size && !(protection & PROT_WRITE) && (flags & MAP_TYPE) == MAP_PRIVATE) {
        thread->due = (struct bpf_file_range){size, 0, words[1], words[5], false};
    } else if (flags & MAP_FIXED) {
        mapping_note_replaced(thread, words[0], words[1], true);
        mapping_note_filled(thread, words[0], words[1]);
    }
}

GLOBAL int mapping_watch_enter(uint64_t saved_registers, int64_t number)
{
    struct system_call_arguments arguments =
        registers_of_system_call((const void *)saved_registers);
    const __u64 *words = arguments.words;
    const struct task_struct *task = bpf_get_current_task_btf();
    uint64_t key = bpf_get_current_pid_tgid();
    struct mapping_thread thread = {.exec_count = task->self_exec_id};
    const struct mapping_thread *known = bpf_map_lookup_elem(&mapping_threads, &key);
    if (known && known->exec_count == thread.exec_count)
        thread.moved = known->moved;

    if (number == __NR_mmap)
        mapping_note_mmap(&thread, words);
    else
        mapping_note_changed(&thread, number, &arguments);

    if (number == __NR_munmap) {
        mapping_note_replaced(&thread, words[0], words[1], false);
    } else if (number == __NR_mprotect) {
        mapping_note_filled(&thread, words[0], words[1]);
    } else if (number == __NR_mremap && words[3] & MREMAP_FIXED) {
        mapping_note_replaced(&thread, words[4], words[2], true);
        mapping_note_filled(&thread, words[4], words[2]);
    }

    if (thread.due.file_size || thread.moved.file_size)
        bpf_map_update_elem(&mapping_threads, &key, &thread, BPF_ANY);
    else if (known)
        bpf_map_delete_elem(&mapping_threads, &key);
    return 0;
}

struct mapping_wait {
    uint64_t deadline_ns;
    uint64_t posted;
    uint64_t slot;
};

static long mapping_spin(__attribute__((unused)) uint32_t index, struct mapping_wait *wait)
{
    const struct bpf_shared *state = only_value(&shared);
    uint64_t slot = wait->slot;
    OPAQUE(slot);
    return !state || READ_ONCE(state->waits.repairs[slot % BPF_REPAIRS].state) != wait->posted ||
                   bpf_ktime_get_ns() > wait->deadline_ns
               ? 1
               : 0;
}

/* A tracepoint cannot yield its CPU. The guardian waits on another, and needs some microseconds. */
GLOBAL int mapping_await_repair(const struct bpf_file_range *range)
{
    struct bpf_shared *state = only_value(&shared);
    if (!state || !range)
        return 0;
    struct bpf_waits *waits = &state->waits;
    uint64_t slot = 0;
    struct bpf_request *request = post_begin(waits->repairs, BPF_REPAIRS, &slot);
    if (!request) {
        __sync_fetch_and_add(&waits->missed_repairs, 1);
        return 0;
    }

    request->range = *range;
    uint64_t timeout_ns = waits->guardian_is_stuck ? 0 : waits->repair_timeout_ns;
    timeout_ns = timeout_ns < BPF_MAX_REPAIR_TIMEOUT_NS ? timeout_ns : BPF_MAX_REPAIR_TIMEOUT_NS;
    uint64_t posted = post_send(request);
    struct mapping_wait wait = {bpf_ktime_get_ns() + timeout_ns, posted, slot};
    bpf_loop(MAPPING_MAX_SPINS, mapping_spin, &wait, 0);
    if (!post_end(request, posted))
        waits->guardian_is_stuck = true;
    return 0;
}

UNWIND_INLINE void mapping_watch_leave(int64_t result)
{
    uint64_t key = bpf_get_current_pid_tgid();
    struct mapping_thread *thread = bpf_map_lookup_elem(&mapping_threads, &key);
    if (!thread || !thread->due.file_size)
        return;

    struct bpf_file_range range = thread->due;
    thread->due.file_size = 0;
    if (!thread->moved.file_size)
        bpf_map_delete_elem(&mapping_threads, &key);
    if (result < 0 && result >= -MAPPING_MAX_ERRNO)
        return;
    range.address = range.address ?: (uint64_t)result;
    mapping_await_repair(&range);
}
