/*
 * loop-ranges FILE < FUNCTIONS
 *
 * For each line of a hexadecimal address and size, prints a line of that function's ranges, as
 * hexadecimal START-END. Tests compare them with the symbols that the file had before stripping.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "object/loop_ranges.h"

static void print_ranges(struct object *object, uint64_t address, uint64_t size)
{
    AUTO_VECTOR code_range_list ranges = {0};
    AUTO_ERROR struct error *error = loop_ranges_find(object, address, size, &ranges);
    if (error)
        fprintf(stderr, "warning: %" PRIx64 ": %s\n", address, error->message);

    vector_for_each (range, &ranges)
        printf("%" PRIx64 "-%" PRIx64 " ", range->start, range->end);
    putchar('\n');
}

int main(int argc, char **argv)
{
    int fd = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
    AUTO_OBJECT struct object *object = NULL;
    AUTO_ERROR struct error *error =
        fd < 0 ? error_new("give one readable file") : object_open(fd, argv[1], &object);
    if (error) {
        fprintf(stderr, "loop-ranges: %s\n", error->message);
        return STATUS_FAILURE;
    }

    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        print_ranges(object, address, strtoull(rest, NULL, 16));
    }
    return 0;
}
