/*
 * compile-table FILE [--rows]
 *
 * Compiles every page of a file's unwind table, for the benchmark. Prints the bytes that the pages
 * take in the kernel, their slots included, and the rows that they store. With --rows, it then
 * prints each row's hexadecimal ELF address, CFA and saved frame pointer, in readelf's spelling.
 */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "bpf/abi.h"
#include "object/unwind_table.h"

static void print_row(uint64_t address, union unwind_rule rule)
{
    printf("%" PRIx64 " ", address);
    if (rule.kind == UNWIND_SP || rule.kind == UNWIND_FP)
        printf("%s%+d", rule.kind == UNWIND_SP ? "rsp" : "rbp", rule.cfa_offset);
    else if (rule.kind == UNWIND_NO_RULE || rule.kind == UNWIND_FRAME_AT_CALLS)
        printf("none");
    else
        printf("exp");

    if (rule.fp_offset)
        printf(" c%+d\n", rule.fp_offset);
    else
        puts(" u");
}

/* Asks as an unwinder does, so the pages' layout is tested too. */
static void print_rows(struct unwind_table *table, const struct segment *segment)
{
    union unwind_rule last = {0};
    const struct unwind_page *page = NULL;
    for (uint64_t i = 0; i < segment->file_size; i++) {
        uint64_t offset = segment->offset + i;
        if (!page || offset % UNWIND_PAGE_BYTES == 0)
            page = unwind_table_page(table, offset >> UNWIND_PAGE_BITS);
        union unwind_rule rule = unwind_page_find(page, offset);
        if (rule.bits != last.bits)
            print_row(segment->address + i, rule);
        last = rule;
    }
}

static bool is_code(const struct segment *segment)
{
    return segment->type == PT_LOAD && (segment->flags & PF_X);
}

static void print_size(struct unwind_table *table, const struct object *object)
{
    uint64_t bytes = 0;
    uint64_t rows = 0;
    vector_for_each (segment, &object->segments) {
        uint64_t end = segment->offset + segment->file_size;
        for (uint64_t index = segment->offset >> UNWIND_PAGE_BITS;
             is_code(segment) && index << UNWIND_PAGE_BITS < end; index++) {
            const struct unwind_page *page = unwind_table_page(table, index);
            bytes += sizeof(uint32_t) + sizeof(struct bpf_page_block) + page->size;
            rows += page->first_row[UNWIND_BUCKETS];
        }
    }
    printf("%" PRIu64 " %" PRIu64 "\n", bytes, rows);
}

int main(int argc, char **argv)
{
    bool wants_rows = argc == 3 && !strcmp(argv[2], "--rows");
    int fd = argc == 2 + wants_rows ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
    AUTO_OBJECT struct object *object = NULL;
    AUTO_ERROR struct error *error =
        fd < 0 ? error_new("give one readable file") : object_open(fd, argv[1], &object);
    if (error) {
        fprintf(stderr, "compile-table: %s\n", error->message);
        return STATUS_FAILURE;
    }

    struct unwind_table *table = unwind_table_new(object);
    print_size(table, object);
    vector_for_each (segment, &object->segments) {
        if (wants_rows && is_code(segment))
            print_rows(table, segment);
    }
    unwind_table_free(table);
    return 0;
}
