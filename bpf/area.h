/*
 * Finds a mapping (a vm_area_struct) of the current process. bpf_find_vma() fails while another
 * thread holds the mmap lock, and that thread may be waiting for this very CPU. Since Linux 6.1 the
 * mappings are in a maple tree, which can be read without the lock.
 */
#pragma once

#include "bpf/task.h"

enum {
    AREA_ERROR_BUSY = -16,
    AREA_MAX_TRIES = 1 << 16,
    /* A pointer to a node has the node's type in its low bits. */
    MAPLE_NODE_MASK = 0xff,
    MAPLE_TYPE_SHIFT = 3,
    MAPLE_TYPE_MASK = 0xf,
    MAPLE_LEAF = 1,
    MAPLE_WITH_GAPS = 3,
    MAPLE_SLOTS = 16,
    MAPLE_SLOTS_WITH_GAPS = 10,
    MAPLE_MAX_STEPS = 8 * MAPLE_SLOTS,
};

struct mm_struct___maple {
    struct {
        void *ma_root;
    } mm_mt;
} RELOCATED;

struct area_search {
    uint64_t address;
    uint64_t area;
    uint64_t node;
    uint64_t index;
};

/*
 * Looks at one slot of a node. A node holds its parent's address, then the pivots (the highest
 * address under each slot but the last), then the slots.
 */
static long area_step(__attribute__((unused)) uint32_t count, struct area_search *search)
{
    uint64_t type = search->node >> MAPLE_TYPE_SHIFT & MAPLE_TYPE_MASK;
    uint64_t slots = type == MAPLE_WITH_GAPS ? MAPLE_SLOTS_WITH_GAPS : MAPLE_SLOTS;
    const uint64_t *words = (const void *)(search->node & ~(uint64_t)MAPLE_NODE_MASK);
    uint64_t pivot = 0;
    if (search->index + 1 < slots)
        bpf_probe_read_kernel(&pivot, sizeof(pivot), words + 1 + search->index);
    if (pivot && pivot < search->address) {
        search->index++;
        return 0;
    }

    uint64_t slot = 0;
    bpf_probe_read_kernel(&slot, sizeof(slot), words + slots + search->index);
    search->node = slot;
    search->index = 0;
    if (type == MAPLE_LEAF)
        search->area = slot;
    return type == MAPLE_LEAF || !slot ? 1 : 0;
}

static long area_take(__attribute__((unused)) struct task_struct *task, struct vm_area_struct *area,
                      uint64_t *found)
{
    bpf_probe_read_kernel(found, sizeof(*found), &area);
    return 0;
}

static long area_try(__attribute__((unused)) uint32_t count, struct area_search *search)
{
    uint64_t area = 0;
    long result = bpf_find_vma(bpf_get_current_task_btf(), search->address, area_take, &area, 0);
    search->area = area;
    search->index = result == AREA_ERROR_BUSY;
    return result == AREA_ERROR_BUSY ? 0 : 1;
}

UNWIND_INLINE void area_search_tree(const struct mm_struct___maple *memory,
                                    struct area_search *search)
{
    search->node = (uint64_t)BPF_CORE_READ(memory, mm_mt.ma_root);
    search->index = 0;
    bpf_loop(MAPLE_MAX_STEPS, area_step, search, 0);
}

UNWIND_INLINE const struct vm_area_struct *area_found(const struct area_search *search)
{
    const struct vm_area_struct *area = (const void *)search->area;
    bool holds = BPF_CORE_READ(area, vm_start) <= search->address &&
                 search->address < BPF_CORE_READ(area, vm_end);
    return holds ? area : NULL;
}

/* As area_at(), but it never touches the lock, and finds nothing on a kernel without the tree. */
UNWIND_INLINE const struct vm_area_struct *area_peek(uint64_t address)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct mm_struct___maple *memory = (const void *)BPF_CORE_READ(task, mm);
    struct area_search search = {.address = address};
    if (bpf_core_field_exists(memory->mm_mt))
        area_search_tree(memory, &search);
    return area_found(&search);
}

/* The mapping at `address`, or NULL. Another thread may change it or free it at any time. */
UNWIND_INLINE const struct vm_area_struct *area_at(uint64_t address)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct mm_struct___maple *memory = (const void *)BPF_CORE_READ(task, mm);
    bool has_tree = bpf_core_field_exists(memory->mm_mt);
    struct area_search search = {.address = address};
    bpf_loop(has_tree ? 1 : AREA_MAX_TRIES, area_try, &search, 0);
    if (has_tree && search.index)
        area_search_tree(memory, &search);
    return area_found(&search);
}
