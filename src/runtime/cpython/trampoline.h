/*
 * With `-X perf`, CPython enters its loop through a generated trampoline, one for each function.
 * Early releases for x86-64 keep no frame pointer in it, unlike other generated code:
 *
 *     sub $8, %rsp; call *%rcx; add $8, %rsp; ret
 *
 * BPF tells it by its bytes. User space has no copy of those, and tells it by what it has called.
 */
#pragma once

#include "unwind/rule.h"

enum {
    CPYTHON_TRAMPOLINE_FRAME_BYTES = 16
};

/* Whether a trampoline that has made its call is of the kind that the frame pointer unwinds. */
UNWIND_INLINE bool cpython_trampoline_has_record(const struct unwind_state *state)
{
    return UNWIND_HAS_LINK_REGISTER || state->fp == state->sp;
}

UNWIND_INLINE union unwind_rule cpython_trampoline_rule(int32_t frame_bytes)
{
    return (union unwind_rule){.kind = UNWIND_SP, .cfa_offset = frame_bytes};
}

/* `code` has the 8 bytes at the pc. Gives the frame's size there, or 0 if this is other code. */
UNWIND_INLINE int32_t cpython_trampoline_frame_bytes(uint64_t code)
{
    const uint64_t from_start = 0x8348d1ff08ec8348;
    const uint64_t from_call = 0xc308c48348d1ff;
    const uint64_t from_add = 0xc308c48348;
    if (code << 24 == from_add << 24 || code << 8 == from_call << 8)
        return CPYTHON_TRAMPOLINE_FRAME_BYTES;
    return code == from_start || (uint8_t)code == 0xc3 /* ret */ ? sizeof(code) : 0;
}
