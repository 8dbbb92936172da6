/*
 * Functions that are split as compilers and binary optimisers split them. Every part of NAME is
 * called NAME.cold, NAME.cold.N or NAME.warm. None of this is ever run.
 */
.macro function name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro make_frame
    sub $40, %rsp
    .cfi_def_cfa_offset 48
.endm

.macro drop_frame
    add $40, %rsp
    .cfi_def_cfa_offset 8
.endm

/* A part that is entered with the frame in place. */
.macro part name
    int3
    function \name
    .cfi_def_cfa_offset 48
.endm

/* Ten bytes each, and read out of step they are jumps. */
.macro filler count
    .rept \count
    movabs $0xe9e9e9e9e9e9e9e9, %rax
    .endr
.endm

    .text
    .globl main
function main
    xor %eax, %eax
    ret
end main

function late_jump
    make_frame
    filler 4700
    jz late_jump.cold
    drop_frame
    ret
end late_jump
part late_jump.cold
    ud2
end late_jump.cold

part mostly_outside.cold
    filler 2000
.Linside:
    filler 3654
    drop_frame
    ret
end mostly_outside.cold
function mostly_outside
    make_frame
    filler 35
    jmp .Linside
end mostly_outside

/* Only the end of each part leads to the next. */
part chained.cold.1
    jmp chained.warm
end chained.cold.1
function chained
    make_frame
    jmp chained.warm
end chained
part chained.warm
    filler 1000
    jmp chained.cold
end chained.warm
part chained.cold
    jmp chained.cold.1
end chained.cold

function tail_calls
    jz main
    make_frame
    call late_jump
    jz tail_calls.cold
    drop_frame
    js calls_back
    jmp abort@PLT
end tail_calls
part tail_calls.cold
    drop_frame
    jmp chained
end tail_calls.cold
function calls_back
    jmp tail_calls
end calls_back

/* Before there is a frame, the rows at a cold part's start and at a function's are the same. */
function frameless
    jz frameless.cold
    js main
.Lresume:
    ret
end frameless
    int3
function frameless.cold
    jmp .Lresume
end frameless.cold

function unreachable_label
    make_frame
    jz .Lunreachable
    jmp unreachable_label.cold
end unreachable_label
part unreachable_label.cold
    ud2
.Lunreachable:
end unreachable_label.cold
function stranger.cold
    .cfi_def_cfa_offset 48
    ud2
end stranger.cold

function other_frame
    push %rbx
    .cfi_def_cfa_offset 16
    jmp stranger.cold
end other_frame

function bad_bytes
    make_frame
    .byte 0x06
    jmp bad_bytes.cold
end bad_bytes
part bad_bytes.cold
    ud2
end bad_bytes.cold

function bare_target
    make_frame
    jmp no_cfi
end bare_target
    int3
    .type no_cfi, @function
no_cfi:
    ud2
    .size no_cfi, . - no_cfi

function many_targets
    .set distance, 0
    .rept 1000
    jz late_jump + distance
    .set distance, distance + 1
    .endr
end many_targets

function huge
    .fill 5 << 20, 1, 0x90
end huge

    .section .note.GNU-stack, "", @progbits
