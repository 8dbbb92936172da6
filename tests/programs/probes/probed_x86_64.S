/* Functions at whose entry a plain probe would count wrongly. */
#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

    .text
FUNCTION(odd_loop)
    sub $1, %edi        /* +0, three bytes */
    jnz odd_loop        /* +3 */
    ret
END(odd_loop)

FUNCTION(odd_intruder)
    mov $2, %eax
    jmp .Ltail
END(odd_intruder)

FUNCTION(odd_shared)
    mov $1, %eax
.Ltail:
    push %rbx
    .cfi_adjust_cfa_offset 8
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
END(odd_shared)

FUNCTION(vector_store)
    vmovdqu %ymm0, (%rdi)
    ret
END(vector_store)

odd_table:
    .quad 0x9090909090909090

    .section .note.GNU-stack, "", @progbits
