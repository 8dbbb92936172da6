/* Frames that only assembly has. A decoy precedes whatever a lookup could miss by one byte. */
#define FUNCTION(name) .globl name; .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define SPIN mov x9, #0x30000; 9: subs x9, x9, #1; b.ne 9b

    .text
FUNCTION(bare_leaf)
    SPIN
    ret
END(bare_leaf)

/* As glibc's rawmemchr. */
FUNCTION(return_address_in_x15)
    .cfi_return_column x15
    .cfi_register x15, x30
    mov x15, x30
    .cfi_same_value x15
    bl bare_leaf
    ret x15
END(return_address_in_x15)

FUNCTION(saves_only_fp)
    str x29, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    mov x29, #1
    SPIN
    ldr x29, [sp], #16
    .cfi_restore x29
    .cfi_def_cfa_offset 0
    ret
END(saves_only_fp)

FUNCTION(clobber)
    str x19, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x19, -16
    mov x19, #1
    SPIN
    ldr x19, [sp], #16
    .cfi_restore x19
    .cfi_def_cfa_offset 0
    ret
END(clobber)

FUNCTION(cfa_in_x19)
    hint #25 /* paciasp */
    .cfi_negate_ra_state
    stp x19, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x19, -16
    .cfi_offset x30, -8
    mov x19, sp
    .cfi_def_cfa_register x19
    sub sp, sp, #64
    bl clobber
    mov sp, x19
    ldp x19, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x19
    .cfi_restore x30
    hint #29 /* autiasp */
    .cfi_negate_ra_state
    ret
END(cfa_in_x19)

/* No CFI, and no way to tell the frame's size from its code: as JIT code, only a frame record. */
    .globl record_only
    .type record_only, %function
record_only:
    stp x29, x30, [sp, #-80]!
    mov x29, sp
    bl bare_leaf
    adr x10, 1f
    br x10
1:  ldp x29, x30, [sp], #80
    ret
    .size record_only, . - record_only

FUNCTION(decoy_before)
    .cfi_def_cfa_offset 256
    nop
END(decoy_before)

/* Its caller is known only from the lr in the signal frame. */
FUNCTION(fault_at_entry)
    udf #0
END(fault_at_entry)

FUNCTION(call_at_end)
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    bl fault_at_entry
END(call_at_end)

FUNCTION(decoy_after)
    ret
END(decoy_after)

    .section .note.GNU-stack, "", %progbits
