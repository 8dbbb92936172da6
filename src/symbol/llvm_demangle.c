#include "symbol/llvm_demangle.h"

#include <stdalign.h>
#include <stddef.h>
#include <string.h>

#include "base/memory.h"

enum {
    MEMORY_BYTES = 2 << 20,
    HEADER_BYTES = alignof(max_align_t), /* holds the size of the block that follows */
};

char *cxa_demangle(const char *name, char *buffer, size_t *size,
                   int *status) __asm__("__cxa_demangle");

/* meson.build in this folder sends libc++abi's calls of these functions here, and no others. */
void *llvm_malloc(size_t size) __asm__("__wrap_malloc");
void *llvm_realloc(void *old, size_t size) __asm__("__wrap_realloc");
void llvm_free(void *block) __asm__("__wrap_free");
_Noreturn void llvm_abort(void) __asm__("__wrap_abort");

static _Thread_local struct llvm_demangler *running;

void llvm_abort(void)
{
    watchdog_abandon(running->watchdog);
}

void *llvm_malloc(size_t size)
{
    size_t left = MEMORY_BYTES - running->used;
    if (left < HEADER_BYTES || size > left - HEADER_BYTES)
        llvm_abort();

    char *header = running->memory + running->used;
    memcpy(header, &size, sizeof(size));
    running->used += HEADER_BYTES + size + -size % HEADER_BYTES;
    return header + HEADER_BYTES;
}

void *llvm_realloc(void *old, size_t size)
{
    void *block = llvm_malloc(size);
    if (old) {
        size_t old_size;
        memcpy(&old_size, (char *)old - HEADER_BYTES, sizeof(old_size));
        memcpy(block, old, MIN(old_size, size));
    }
    return block;
}

void llvm_free(void *block)
{
    (void)block;
}

void llvm_demangler_deinit(struct llvm_demangler *demangler)
{
    free(TAKE(demangler->memory));
}

const char *llvm_demangle(struct llvm_demangler *demangler, struct watchdog *watchdog,
                          const char *name)
{
    if (!demangler->memory)
        demangler->memory = xmalloc(MEMORY_BYTES);
    demangler->watchdog = watchdog;
    demangler->used = 0;
    running = demangler;
    return cxa_demangle(name, NULL, NULL, NULL);
}
