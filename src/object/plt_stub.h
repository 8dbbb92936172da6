/* Recognises the instructions of a PLT stub. Each architecture has a file of its own. */
#pragma once

#include "object/object.h"

struct plt_stub {
    uint64_t size;
    /* The GOT slot that it jumps through; or 0, and it hands `relocation_at` to the lazy binder. */
    uint64_t slot;
    uint64_t relocation_at; /* in bytes from DT_JMPREL */
};

struct plt_architecture {
    uint16_t machine;
    uint32_t jump_slot; /* types of relocations */
    uint32_t global_data;
    uint32_t indirect;
    uint32_t stub_alignment;
    uint32_t max_stub_size;
    bool (*decode)(const struct object *object, uint64_t address, struct plt_stub *stub);
};

/* NULL for a machine that has none. */
const struct plt_architecture *plt_architecture_of(const struct object *object);

extern const struct plt_architecture plt_x86_64;
extern const struct plt_architecture plt_i386;
extern const struct plt_architecture plt_aarch64;
