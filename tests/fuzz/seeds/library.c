/* A little of all that hotwick looks for in a file: an allocator, an interpreter, a marker. */
#include <stddef.h>
#include <stdint.h>

void *grow(size_t size);
void give_back(void *block);
__attribute__((cold)) void complain(int code);

void *malloc(size_t size)
{
    void *block = grow(size);
    if (!block)
        complain(1);
    return block;
}

void free(void *block)
{
    if (block)
        give_back(block);
}

void *realloc(void *block, size_t size)
{
    free(block);
    return size ? malloc(size) : NULL;
}

void *_Znwm(size_t size)
{
    void *block;
    while (!(block = malloc(size)))
        complain(2);
    return block;
}

static void *small(size_t count, size_t size)
{
    return grow(count * size);
}

static void *large(size_t count, size_t size)
{
    return malloc(count * size + 1);
}

static void *(*choose(uintptr_t features))(size_t, size_t)
{
    return features & 1 ? small : large;
}

void *calloc(size_t count, size_t size) __attribute__((ifunc("choose")));
void cfree(void *block) __attribute__((weak, alias("free")));

#ifndef ALLOCATOR_ONLY
const unsigned long Py_Version = VERSION;
uint64_t _PyRuntime[96] = {0x7970677562656478 /* "xdebugpy" */, VERSION};
uint64_t PyCode_Type[8] = {[4] = 184};

void _PyEval_EvalFrameDefault(const uint8_t *code)
{
    for (; *code; code++) {
        __asm__ volatile("1: nop\n"
                         ".pushsection .note.stapsdt, \"\", \"note\"\n"
                         ".balign 4\n"
                         ".4byte 8, 3f - 2f, 3\n"
                         ".asciz \"stapsdt\"\n"
                         "2: .dc.a 1b, 0, _PyRuntime\n"
                         ".asciz \"seed\", \"step\", \"\"\n"
                         "3: .balign 4\n"
                         ".popsection");
        if (*code == 1)
            complain(*code);
        give_back(malloc(*code));
    }
}
#endif
