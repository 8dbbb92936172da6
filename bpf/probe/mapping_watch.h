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

#include "bpf/area.h"
#include "bpf/probe/wait.h"

enum {
    VMA_WRITE = 0x2,
    VMA_EXEC = 0x4,
    VMA_MAY_SHARE = 0x80,
    MAPPING_MAX_ERRNO = 4095,
    MAPPING_ANCESTORS = 4,
    MAPPING_MAX_SPINS = 1 << 23,
    MAPPING_MAX_GAP_NS = 100000,
    MAPPING_THREADS = 4096,
    MAPPING_MAX_PIECES = 16,
};

struct mapping_thread {
    struct bpf_file_range due;   /* moved code to repair when the present call ends */
    uint64_t touched_address;    /* of the range that the call may change; 0: its result */
    uint64_t touched_length;     /* 0 if no mapping of a probed file is there */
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
           number == __NR_munlock || number == __NR_mlock2 || number == __NR_mbind ||
           number == __NR_pkey_mprotect;
}

/* Whether the process may have probes. A child inherits its parent's breakpoints. */
GLOBAL int mapping_watch_has_probes(void)
{
    const struct bpf_shared *state = only_value(&shared);
    const struct task_struct *task = bpf_get_current_task_btf();
    for (int level = 0; state && level <= MAPPING_ANCESTORS; level++) {
        if (state->waits.probed_pids[task_process_id(task) % BPF_FILTER_SLOTS])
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

/*
 * Gives the mapping at `address`, with a `file_size` of 0 unless it is a private one of a probed
 * file. Returns whether it is writable.
 */
GLOBAL int mapping_find(uint64_t address, struct bpf_file_range *range)
{
    const struct bpf_shared *state = only_value(&shared);
    const struct vm_area_struct *area = area_at(address);
    if (!state || !range)
        return 0;
    *range = (struct bpf_file_range){0};
    if (!area)
        return 0;

    uint64_t flags = BPF_CORE_READ(area, vm_flags);
    range->file_size =
        flags & VMA_MAY_SHARE ? 0 : mapping_probed_size(BPF_CORE_READ(area, vm_file));
    range->address = BPF_CORE_READ(area, vm_start);
    range->length = BPF_CORE_READ(area, vm_end) - range->address;
    range->offset = BPF_CORE_READ(area, vm_pgoff) * state->waits.page_bytes;
    range->is_moved_code = (flags & VMA_EXEC) != 0;
    return (flags & VMA_WRITE) != 0;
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

/*
 * For a call that unmaps the range: notes any probed code in it. With `looks_inside`, the range may
 * begin before the code does.
 */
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

/* For a call that may split the mappings at the ends of a range, or join them. */
GLOBAL int mapping_note_touched(struct mapping_thread *thread, uint64_t address, uint64_t length,
                                uint64_t is_removed)
{
    struct bpf_file_range range = {0};
    mapping_find(address, &range);
    bool has_more = range.address + range.length < address + length;
    bool goes_whole = is_removed && range.address == address && range.length <= length;
    if (has_more && (!range.file_size || range.is_moved_code || goes_whole))
        mapping_find(address + length - 1, &range);
    else if (goes_whole)
        return 0;

    if (thread && range.file_size && !range.is_moved_code) {
        thread->touched_address = address;
        thread->touched_length = length;
    }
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
        thread->touched_length = words[1];
    } else if (flags & MAP_FIXED) {
        mapping_note_touched(thread, words[0], words[1], true);
        mapping_note_replaced(thread, words[0], words[1], true);
        mapping_note_filled(thread, words[0], words[1]);
        thread->due.is_elsewhere = protection & PROT_WRITE && protection & PROT_EXEC;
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
        mapping_note_touched(&thread, words[0], words[1], number == __NR_munmap);
    if (number == __NR_mremap && thread.touched_length) {
        thread.touched_address = 0;
        thread.touched_length = words[2];
    }

    if (number == __NR_munmap) {
        mapping_note_replaced(&thread, words[0], words[1], false);
    } else if (number == __NR_mprotect || number == __NR_pkey_mprotect) {
        mapping_note_filled(&thread, words[0], words[1]);
    } else if (number == __NR_mremap && words[3] & MREMAP_FIXED) {
        mapping_note_replaced(&thread, words[4], words[2], true);
        mapping_note_filled(&thread, words[4], words[2]);
    }

    if (thread.due.file_size || thread.moved.file_size || thread.touched_length)
        bpf_map_update_elem(&mapping_threads, &key, &thread, BPF_ANY);
    else if (known)
        bpf_map_delete_elem(&mapping_threads, &key);
    return 0;
}

struct mapping_wait {
    uint64_t deadline_ns; /* by the clock */
    uint64_t spun_ns;     /* for how long the thread has really run */
    uint64_t last_ns;
    uint64_t posted;
    uint64_t slot;
};

/*
 * A hypervisor may stop the machine's CPUs for longer than a thread may hold one, and the guardian
 * gains nothing from that time. So a long gap between two spins counts as a short one.
 */
UNWIND_INLINE bool mapping_wait_is_over(struct mapping_wait *wait)
{
    uint64_t now_ns = bpf_ktime_get_ns();
    if (!settings.tracepoints_yield) {
        uint64_t gap_ns = now_ns - wait->last_ns;
        wait->spun_ns += gap_ns < MAPPING_MAX_GAP_NS ? gap_ns : MAPPING_MAX_GAP_NS;
        wait->last_ns = now_ns;
        if (wait->spun_ns > BPF_REPAIR_SPIN_NS)
            return true;
    }
    return now_ns > wait->deadline_ns;
}

static long mapping_spin(__attribute__((unused)) uint32_t index, struct mapping_wait *wait)
{
    const struct bpf_shared *state = only_value(&shared);
    uint64_t slot = wait->slot;
    OPAQUE(slot);
    if (settings.tracepoints_yield)
        wait_yield(bpf_get_current_task_btf()->mm->start_stack);
    return !state || READ_ONCE(state->waits.repairs[slot % BPF_REPAIRS].state) != wait->posted ||
                   mapping_wait_is_over(wait)
               ? 1
               : 0;
}

/*
 * Asks the guardian to repair the range, and waits, as a rule for some microseconds. Where a
 * tracepoint cannot yield its CPU, the thread on the last free CPU does not wait, or the guardian
 * could not run. There the guardian preempts the thread as that leaves the kernel.
 */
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
    bool is_last = __sync_fetch_and_add(&waits->spinning_threads, 1) + 1 >= waits->cpu_count;
    bool may_spin = (settings.tracepoints_yield || !is_last) && !waits->guardian_is_stuck;
    uint64_t posted = post_send(request);
    uint64_t now_ns = bpf_ktime_get_ns();
    struct mapping_wait wait = {now_ns + BPF_REPAIR_TIMEOUT_NS, 0, now_ns, posted, slot};
    if (may_spin)
        bpf_loop(MAPPING_MAX_SPINS, mapping_spin, &wait, 0);
    __sync_fetch_and_sub(&waits->spinning_threads, 1);
    if (!post_end(request, posted) && may_spin) {
        waits->guardian_is_stuck = true;
        __sync_fetch_and_add(&waits->missed_repairs, 1);
    }
    return 0;
}

/* Has the mapping there repaired, if there is one. Returns the number of pages to its end. */
GLOBAL int mapping_repair_at(uint64_t address)
{
    const struct bpf_shared *state = only_value(&shared);
    struct bpf_file_range found = {0};
    if (!mapping_find(address, &found) && found.file_size && !found.is_moved_code)
        mapping_await_repair(&found);
    return state && found.length
               ? (found.address + found.length - address) / state->waits.page_bytes
               : 0;
}

/* Has the mappings in a range repaired, and the one on either side of it. */
GLOBAL int mapping_repair_range(uint64_t address, uint64_t length)
{
    const struct bpf_shared *state = only_value(&shared);
    if (!state)
        return 0;
    uint64_t page_bytes = state->waits.page_bytes;
    uint64_t end = (address + length + page_bytes - 1) & -page_bytes;
    uint64_t at = address - page_bytes;
    for (int i = 0; i < MAPPING_MAX_PIECES && at <= end; i++) {
        uint32_t pages = mapping_repair_at(at);
        at = pages ? at + pages * page_bytes : at < address ? address : at < end ? end : end + 1;
    }
    return 0;
}

UNWIND_INLINE void mapping_watch_leave(int64_t result)
{
    uint64_t key = bpf_get_current_pid_tgid();
    struct mapping_thread *thread = bpf_map_lookup_elem(&mapping_threads, &key);
    if (!thread || !(thread->due.file_size || thread->touched_length))
        return;

    struct bpf_file_range range = thread->due;
    uint64_t address = thread->touched_address ?: (uint64_t)result;
    uint64_t length = thread->touched_length;
    thread->due.file_size = thread->touched_length = 0;
    if (!thread->moved.file_size)
        bpf_map_delete_elem(&mapping_threads, &key);
    if (result < 0 && result >= -MAPPING_MAX_ERRNO)
        return;
    if (range.file_size)
        mapping_await_repair(&range);
    if (length)
        mapping_repair_range(address, length);
}
