#include "capture/engine/bpf/sets.h"

#include <stddef.h>

#include "base/clock.h"

uint32_t *set_find(struct bpf_set *set, uint32_t key)
{
    uint64_t way = bpf_set_way(set, key);
    return set->keys[way] == key ? &set->values[way] : NULL;
}

static uint64_t choose_way(const struct bpf_set *set)
{
    for (uint64_t way = 0; way < BPF_WAYS; way++) {
        if (!set->values[way])
            return way;
    }
    return bpf_set_victim(clock_now_ns());
}

uint32_t *set_obtain(struct bpf_set *set, uint32_t key)
{
    uint32_t *value = set_find(set, key);
    if (value)
        return value;

    uint64_t way = choose_way(set);
    __atomic_store_n(&set->values[way], 0, __ATOMIC_RELAXED);
    __atomic_store_n(&set->keys[way], key, __ATOMIC_RELEASE);
    return &set->values[way];
}

void set_remove(struct bpf_set *set, uint32_t key)
{
    uint32_t *value = set_find(set, key);
    if (value)
        __atomic_store_n(value, 0, __ATOMIC_RELEASE);
}
