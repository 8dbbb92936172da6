/*
 * harm_moved_code mremap|mmap: replaces its code by an anonymous copy, with harm_mover.c. Once its
 * input has ended, it calls `moved` 100 times. A breakpoint that was copied along would kill it.
 */
#include <link.h>
#include <string.h>

#include "harm.h"

void move_by_mremap(char *code, size_t size);
void move_by_mmap(char *code, size_t size);

struct range {
    uintptr_t start, end;
};

/* The first object is the program itself. */
static int find_code(struct dl_phdr_info *object, size_t info_size, void *result)
{
    (void)info_size;
    uintptr_t page_mask = getpagesize() - 1;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        uintptr_t end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            *(struct range *)result =
                (struct range){start & ~page_mask, (end + page_mask) & ~page_mask};
    }
    return 1;
}

SITE void moved(void)
{
    free(keep(malloc(1 << 20)));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    struct range code = {0};
    dl_iterate_phdr(find_code, &code);
    if (!strcmp(argv[1], "mremap"))
        move_by_mremap((char *)code.start, code.end - code.start);
    else
        move_by_mmap((char *)code.start, code.end - code.start);
    say("moved");

    input_ends_within(-1);
    for (int i = 0; i < 100; i++)
        moved();
    say("finished");
    return 0;
}
