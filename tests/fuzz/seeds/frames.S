/* The rarer instructions of call frame information, for any architecture. */
#ifdef DEBUG_FRAME
    .cfi_sections .debug_frame
#endif
    .text
    .globl remembered, computed, trampoline, root
remembered:
    .cfi_startproc
    .cfi_personality 0x1b, root
    .cfi_lsda 0x1b, root
    nop
    .cfi_def_cfa_offset 16
    .cfi_offset 6, -16
    .cfi_remember_state
    nop
    .cfi_def_cfa_register 6
    .cfi_register 3, 12
    .cfi_val_offset 13, -8
    .skip 300
    .cfi_restore_state
    nop
    .cfi_restore 6
    .cfi_same_value 3
    .cfi_escape 0x2e, 16 /* GNU_args_size */
    nop
    .cfi_endproc

computed:
    .cfi_startproc
    .cfi_escape 0x0f, 3, 0x76, 0x78, 0x06 /* the CFA is *(register 6 - 8) */
    .cfi_escape 0x10, 6, 2, 0x76, 0
    nop
    .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8 /* *(register 7 + 8) + 8 */
    nop
    .cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22 /* a PLT's */
    nop
    .cfi_escape 0x16, 3, 14, 0x12, 0x28, 1, 0, 0x96, 0x08, 3, 0x1b, 0x12, 0x32, 0x1d, 0x16, 0x1c, 0x1f
    nop
    .cfi_endproc

trampoline:
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_escape 0x0f, 4, 0x77, 0xa0, 1, 0x06
    .cfi_escape 0x10, 16, 3, 0x77, 0xa8, 1
    nop
    .cfi_endproc

root:
    .cfi_startproc
    .cfi_undefined 16
    .cfi_undefined 30
    nop
    .cfi_endproc
    .section .note.GNU-stack, "", %progbits
