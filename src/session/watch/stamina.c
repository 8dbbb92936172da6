#include "session/watch/stamina.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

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

void stamina_release_reserve(struct stamina *stamina)
{
    vector_for_each (block, &stamina->reserve)
        free(*block);
    vector_deinit(&stamina->reserve);
}

void stamina_secure_memory(struct stamina *stamina)
{
    /* Locked pages cannot be given back, so what the last burst used goes first. */
    munlockall();
    malloc_trim(0);

    /* Or free() would hand the reserve to the kernel. */
    mallopt(M_TRIM_THRESHOLD, 2 * RESERVE_BYTES);
    while (stamina->reserve.count < RESERVE_BLOCKS) {
        void *block = xmalloc(RESERVE_BLOCK_BYTES);
        explicit_bzero(block, RESERVE_BLOCK_BYTES);
        vector_push(&stamina->reserve, block);
    }

    /* Past the limit on locked memory this fails as a whole, and leaves the rings their share. */
    if (!mlockall(MCL_CURRENT | MCL_ONFAULT))
        dl_iterate_phdr(lock_code, NULL);
}
