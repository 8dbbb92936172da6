/* Passes a USDT probe on each kind of nop that a kernel may turn into a call of its trampoline. */
#include "spin.h"

#define PROBE(name, nop)                                                         \
    __asm__ volatile("1: .byte " nop "\n"                                        \
                     ".pushsection .note.stapsdt, \"\", \"note\"\n"              \
                     ".balign 4\n.4byte 8, 3f - 2f, 3\n.asciz \"stapsdt\"\n"     \
                     "2: .8byte 1b, 0, 0\n.asciz \"nops\", \"" name "\", \"\"\n" \
                     "3: .balign 4\n.popsection")

FRAME static void five_bytes(void)
{
    __asm__ volatile("" ::: "rbx"); /* so that it starts with a one-byte push */
    PROBE("five", "0x0f, 0x1f, 0x44, 0, 0");
}

FRAME static void ten_bytes(void)
{
    PROBE("ten", "0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0");
}

int main(int argc, char **argv)
{
    void (*functions[])(void) = {five_bytes, ten_bytes};
    for (int i = 0; i < 2; i++) {
        FOR_CPU_MS (argument_or(argc, argv, 1, DEFAULT_SPIN_MS)) {
            for (int call = 0; call < 1000; call++)
                functions[i]();
        }
    }
    return 0;
}
