/* What every runtime's walker needs: a list of frames, and a way to send a function's names. */
#pragma once

/* User space runs the walkers too, and brings its own maps and helpers: see remote_helpers.h. */
#ifdef __bpf__
#include "bpf/maps.h"
#endif

UNWIND_INLINE uint64_t runtime_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * BPF_HASH;
    return hash ^ hash >> 32;
}

/* 0 if it cannot be read. */
UNWIND_INLINE uint64_t runtime_read_word(uint64_t address)
{
    uint64_t value;
    bpf_probe_read_user(&value, sizeof(value), (const void *)address);
    return value;
}

/* The current thread's hint. One that is new to the table gets another's, so a walker checks it. */
UNWIND_INLINE struct bpf_thread_hint *runtime_thread_hint(const struct scratch *scratch,
                                                          struct bpf_shared *tables)
{
    uint32_t tid = scratch->sample.tid;
    struct bpf_hint_set *set = &tables->thread_hints[bpf_hash(tid, BPF_HINT_SET_BITS)];
    uint64_t way = bpf_set_way(&set->tids, tid);
    if (set->tids.keys[way] != tid) {
        way = bpf_set_victim(scratch->sample.time_ns ^ tid);
        set->tids.keys[way] = tid;
    }
    return &set->entries[way];
}

/* Whether user space has been sent the function with this key. */
UNWIND_INLINE bool runtime_code_is_sent(const struct bpf_shared *tables, uint64_t key)
{
    const uint64_t *set = tables->sent_codes[key >> (64 - BPF_SENT_CODE_SET_BITS)];
    for (int way = 0; way < BPF_WAYS; way++) {
        if (set[way] == key)
            return true;
    }
    return false;
}

UNWIND_INLINE void runtime_note_code_sent(const struct scratch *scratch, struct bpf_shared *tables,
                                          uint64_t key)
{
    uint64_t way = bpf_set_victim(scratch->sample.time_ns ^ key);
    tables->sent_codes[key >> (64 - BPF_SENT_CODE_SET_BITS)][way] = key;
}

/* False if the list is full. */
UNWIND_INLINE bool runtime_add(struct scratch *scratch, uint64_t kind, uint64_t value,
                               uint64_t position)
{
    uint64_t index = scratch->runtime.count;
    OPAQUE(index);
    if (index >= BPF_MAX_RUNTIME_ENTRIES)
        return false;
    scratch->runtime_entries[index] = (struct runtime_entry){value, (int32_t)position, kind};
    scratch->runtime.count = index + 1;
    return true;
}

/* Sends the next piece of `scratch->code`'s part. Returns 1 after the last, or a failure. */
GLOBAL int runtime_send_piece(struct scratch *scratch)
{
    if (!scratch)
        return 1;
    struct bpf_code_record *piece = bpf_ringbuf_reserve(&ring, sizeof(*piece), 0);
    if (!piece)
        return 1;

    uint64_t size = scratch->copy_left;
    OPAQUE(size);
    if (size > sizeof(piece->bytes))
        size = sizeof(piece->bytes);
    if (bpf_probe_read_user(piece->bytes, size, (const void *)scratch->copy_address)) {
        bpf_ringbuf_discard(piece, BPF_RB_NO_WAKEUP);
        return 1;
    }

    piece->header = scratch->code;
    piece->header.size = size;
    bpf_ringbuf_submit(piece, BPF_RB_NO_WAKEUP);
    scratch->code.at += size;
    scratch->copy_address += size;
    scratch->copy_left -= size;
    return !scratch->copy_left;
}

static long runtime_send_loop(__attribute__((unused)) uint32_t index, struct loop *loop)
{
    return runtime_send_piece(loop->scratch) ? 1 : 0;
}

/* Sends one part of the function whose key is in `scratch->code`. */
UNWIND_INLINE int runtime_send_part(struct scratch *scratch, uint64_t part, uint64_t address,
                                    uint64_t size)
{
    scratch->code.record = (struct bpf_record){BPF_RECORD_CODE, scratch->sample.record.scratch};
    scratch->code.part = part;
    scratch->code.at = 0;
    scratch->code.total = size;
    scratch->copy_address = address;
    scratch->copy_left = size;
    bpf_loop(size / BPF_CODE_PIECE_BYTES + 1, runtime_send_loop, &(struct loop){scratch}, 0);
    return !scratch->copy_left;
}
