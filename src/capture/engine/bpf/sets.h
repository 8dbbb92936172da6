/* Changes the set-associative tables of bpf/sets.h while the programs read them. */
#pragma once

#include "bpf/sets.h"

/* The place of the key's value, or NULL if the set lacks the key. */
uint32_t *set_find(struct bpf_set *set, uint32_t key);
/* Likewise, but a new key gets a free way, or else another key's, with a value of 0. */
uint32_t *set_obtain(struct bpf_set *set, uint32_t key);
void set_remove(struct bpf_set *set, uint32_t key);
