/* The toy VM's data, as the VM, its runtime type and its walker see it. */
#pragma once

#include <stdint.h>

enum {
    TOY_SLOTS = 4,
    TOY_SLOT_BYTES = 64,
    TOY_NAME_BYTES = 16,
    TOY_LEAF_REGISTER = 4, /* rsi */
};

struct toy_function {
    uint64_t serial; /* never given twice; 0 once it is unloaded */
    uint64_t name_size;
    char name[TOY_NAME_BYTES];
};

/*
 * Describes one slot of code. At its call, compiled code has its function's serial at sp, and its
 * return address `frame_bytes` above. A leaf has no frame, and its function is in a register.
 */
struct toy_slot {
    uint64_t function; /* 0 for the leaf */
    uint64_t inlined;  /* or 0 */
    uint64_t frame_bytes;
    uint64_t call_start; /* the frame is whole from here to `call_end`, as offsets in the slot */
    uint64_t call_end;
};

/* The exported `toy_vm`. All zeros until the VM has started. */
struct toy_vm {
    uint64_t code;
    uint64_t slots_at; /* where `slots` is in this struct, as HotSpot tells its offsets */
    struct toy_slot slots[TOY_SLOTS];
};

struct toy_layout {
    uint64_t slots_at;
};
