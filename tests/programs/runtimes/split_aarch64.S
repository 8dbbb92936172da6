/*
 * Functions that are split as BOLT and linkers split them. Every part of NAME is called NAME.cold,
 * NAME.cold.N or NAME.warm. None of this is ever run.
 */
.macro function name
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro make_frame
    stp x29, x30, [sp, #-48]!
    .cfi_def_cfa_offset 48
.endm

.macro drop_frame
    ldp x29, x30, [sp], #48
    .cfi_def_cfa_offset 0
.endm

/* A part that is entered with the frame in place. */
.macro part name
    udf #0
    function \name
    .cfi_def_cfa_offset 48
    brk #0
    end \name
.endm

    .text
    .globl main
function main
    ret
end main

function every_jump
    make_frame
    .rept 2000
    nop
    .endr
    b.eq every_jump.cold
    cbz x0, every_jump.cold.1
    tbnz w0, #3, every_jump.cold.2
    b every_jump.warm
end every_jump
part every_jump.cold
part every_jump.cold.1
part every_jump.cold.2
part every_jump.warm

function tail_calls
    cbz x0, main
    make_frame
    bl every_jump
    cbz x0, tail_calls.cold
    drop_frame
    cbz x0, to_main
    b abort
end tail_calls
part tail_calls.cold
to_main:
    adrp x16, main
    add x16, x16, :lo12:main
    br x16

/* Veneers have no CFI. The first is for a far target, and the second for an erratum. */
function veneers
    make_frame
    cbz x0, veneers.cold.1
    b veneers.cold.2
.Lback:
    brk #0
end veneers
part veneers.cold
    udf #0
    .type veneers.cold.1, %function
veneers.cold.1:
    adrp x16, veneers.cold
    add x16, x16, :lo12:veneers.cold
    br x16
    .size veneers.cold.1, . - veneers.cold.1
    .type veneers.cold.2, %function
veneers.cold.2:
    ldr x0, [x1, #8]
    b .Lback
    .size veneers.cold.2, . - veneers.cold.2

    .section .note.GNU-stack, "", %progbits
