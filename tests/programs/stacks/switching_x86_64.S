/* A hand-made fiber, and functions whose CFI makes them look like the root of one. */
#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name

    .text

/* The frame pointer still leads to the creator's frames, which are not the fiber's callers. */
FUNCTION(start_fiber)
    mov %rdi, %rsp
    push %rdx
    jmp *%rsi
END(start_fiber)

    .fill 16, 1, 0x90
FUNCTION(exit_stub)
    xor %edi, %edi
    call _exit@PLT
    hlt
END(exit_stub)

/* As in OCaml 5: a "signal frame" whose CFA is found through a record that describes the parent. */
FUNCTION(call_on_stack)
    .cfi_startproc
    .cfi_signal_frame
    lea -8(%rdi), %rax
    mov %rsp, (%rax)
    mov %rax, -16(%rdi)
    lea -16(%rdi), %rsp
    .cfi_remember_state
    /* def_cfa_expression: breg7 0; deref; plus_uconst 0; deref; plus_uconst 8 */
    .cfi_escape 0x0f, 8, 0x77, 0, 0x06, 0x23, 0, 0x06, 0x23, 8
    call *%rsi
    mov 8(%rsp), %rsp
    .cfi_restore_state
    ret
    .cfi_endproc
END(call_on_stack)

/* The CFI leaves out two of the three pushes, so the stack's alignment does not give it away. */
FUNCTION(understated_frame)
    .cfi_startproc
    push $0
    .cfi_adjust_cfa_offset 8
    push %rsi
    push %rsi
    call *%rdi
    add $24, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
END(understated_frame)

/* A return address such as a finished call leaves on the stack. This function's CFI is right. */
FUNCTION(finished)
    .cfi_startproc
    call *%rdi
    .globl after_finished_call
after_finished_call:
    ret
    .cfi_endproc
END(finished)

/* Like LuaJIT's interpreter, this has one rule for itself and for a subroutine that it calls. */
FUNCTION(understated_leaf)
    .cfi_startproc
    push $0
    .cfi_adjust_cfa_offset 8
    call 1f
    pop %rax
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_adjust_cfa_offset 8
1:  dec %rdi
    jnz 1b
    ret
    .cfi_endproc
END(understated_leaf)

FUNCTION(undefined_return)
    .cfi_startproc
    .cfi_undefined rip
    push %rbx
    call *%rdi
    pop %rbx
    ret
    .cfi_endproc
END(undefined_return)

/* No CFI, and the same instructions as musl's pthread_exit(start(...)). */
FUNCTION(tail_of_calls)
    push %rbx
    xor %ebp, %ebp
    call *%rdi
    mov %rax, %rdi
    call exit_stub
    hlt
END(tail_of_calls)

    .section .note.GNU-stack, "", @progbits
