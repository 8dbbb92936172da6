#include "cli/watch_stamina.h"

#include <link.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/memory.h"

enum {
    NICENESS = -10,
    RESERVE_BLOCK_BYTES = 64 << 10,
    RESERVE_BLOCKS = 32,
    RESERVE_BYTES = RESERVE_BLOCK_BYTES * RESERVE_BLOCKS,
};

/* A niceness that the user chose stays. */
void stamina_raise_priority(void)
{
    if (!getpriority(PRIO_PROCESS, 0))
        setpriority(PRIO_PROCESS, 0, NICENESS);
}

/* The libraries that a burst runs, but an idle watch has not. "" is hotwick itself. */
static bool serves_bursts(const char *path)
{
    return !*path || strstr(path, "/libzstd") || strstr(path, "/libelf");
}

static int lock_code(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size, (void)context;
    for (size_t i = 0; serves_bursts(library->dlpi_name) && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD)
            mlock((const void *)(library->dlpi_addr + segment->p_vaddr), segment->p_memsz);
    }
    return 0;
}

static void reserve_heap(void)
{
    void *blocks[RESERVE_BLOCKS];
    for (size_t i = 0; i < RESERVE_BLOCKS; i++) {
        blocks[i] = xmalloc(RESERVE_BLOCK_BYTES);
        explicit_bzero(blocks[i], RESERVE_BLOCK_BYTES);
    }
    for (size_t i = 0; i < RESERVE_BLOCKS; i++)
        free(blocks[i]);
}

void stamina_secure_memory(void)
{
    /* Locked pages cannot be given back, so what the last burst used goes first. */
    munlockall();
    malloc_trim(0);
    mallopt(M_TRIM_THRESHOLD, 2 * RESERVE_BYTES);
    reserve_heap();

    /* Past the limit on locked memory this fails, and must not use up what the rings need. */
    if (!mlockall(MCL_CURRENT | MCL_ONFAULT))
        dl_iterate_phdr(lock_code, NULL);
}
