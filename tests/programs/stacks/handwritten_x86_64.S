/* Frames that compilers do not make, and hand-written code such as OpenSSL's does. */

#define DW_CFA_def_cfa_expression 0x0f
#define DW_OP_deref 0x06
#define DW_OP_plus_uconst 0x23
#define DW_OP_breg_rsp 0x77
#define STEPS 100000

.macro begin name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro spin
    mov $STEPS, %ecx
1:  dec %ecx
    jnz 1b
.endm

/* void name(void (*callback)(void)): only a callee-saved register knows where the frame is. */
.macro cfa_in_saved_register name, register
begin \name
    push \register
    .cfi_def_cfa_offset 16
    .cfi_offset \register, -16
    mov %rsp, \register
    .cfi_def_cfa_register \register
    sub $200, %rsp
    and $-64, %rsp
    spin
    call *%rdi
    mov \register, %rsp
    .cfi_def_cfa_register %rsp
    pop \register
    .cfi_def_cfa_offset 8
    .cfi_restore \register
    ret
end \name
.endm

    .text

cfa_in_saved_register cfa_in_rbx, %rbx
cfa_in_saved_register cfa_in_r12, %r12

/* void (void (*callback)(void)): the old stack pointer is kept in the realigned frame. */
begin cfa_in_memory
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    sub $200, %rsp
    and $-64, %rsp
    mov %rax, 40(%rsp)
    .cfi_escape DW_CFA_def_cfa_expression, 5, DW_OP_breg_rsp, 40, DW_OP_deref, DW_OP_plus_uconst, 8
    xor %eax, %eax
    spin
    call *%rdi
    mov 40(%rsp), %rsp
    .cfi_def_cfa %rsp, 8
    ret
end cfa_in_memory

/* void (void): a scratch register, which only the innermost frame can use. */
begin cfa_in_r11
    mov %rsp, %r11
    .cfi_def_cfa_register %r11
    sub $200, %rsp
    and $-64, %rsp
    spin
    mov %r11, %rsp
    .cfi_def_cfa_register %rsp
    ret
end cfa_in_r11

/* void (void): as vfork does it. */
begin return_address_in_register
    pop %rdx
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %rdx
    push $0
    .cfi_def_cfa_offset 8
    spin
    mov %rdx, (%rsp)
    .cfi_offset %rip, -8
    ret
end return_address_in_register

/* Never runs. Its rule and its name are wrong for the function that follows without a gap. */
.macro decoy name
begin \name
    sub $72, %rsp
    .cfi_def_cfa_offset 80
    ud2
end \name
.endm

decoy decoy_before_loop

/* void (long, long, long, long steps): all the time goes into the first instruction. */
begin loop_at_entry
1:  loop 1b
    ret
end loop_at_entry

decoy decoy_before_fault

/* void (void): raises SIGILL in its first instruction. */
begin fault_at_entry
    ud2
end fault_at_entry

/* void (void (*callback)(void)): the return address is the first byte of the decoy. */
begin call_at_end
    sub $24, %rsp
    .cfi_def_cfa_offset 32
    call *%rdi
end call_at_end

decoy decoy_after_call

    .section .note.GNU-stack, "", @progbits
