/* exit(main()) without call frame information. The file's entry point is the place after the call. */
    .text
    .globl start, returned
    .type start, @function
start:
    push %rbp
    push %rbx
    sub $8, %rsp
    call *%rdi
returned:
    mov %eax, %edi
    call .Lexit
    .size start, . - start
.Lexit:
    hlt
    .section .note.GNU-stack, "", %progbits
