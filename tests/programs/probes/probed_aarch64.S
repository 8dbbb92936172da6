/* Functions at whose entry a plain probe would count wrongly, or never let the program go on. */
#define FUNCTION(name) .globl name; .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

    .text
FUNCTION(odd_loop)
    subs w0, w0, 1
    b.ne odd_loop
    ret
END(odd_loop)

FUNCTION(odd_intruder)
    mov w0, 2
    b .Ltail
END(odd_intruder)

FUNCTION(odd_shared)
    mov w0, 1
.Ltail:
    ret
END(odd_shared)

FUNCTION(atomic_swap)
    mov w2, 1
1:  ldxr w1, [x0]
    cbnz w1, 2f         /* +8 */
    stxr w3, w2, [x0]
    cbnz w3, 1b
2:  ret
END(atomic_swap)

FUNCTION(opens_with_system_call)
    svc 0
    ret
END(opens_with_system_call)

    .section .note.GNU-stack, "", %progbits
