/*
 * name-addresses FILE < ADDRESSES
 *
 * Names hexadecimal ELF addresses as a recording would, for tests and benchmarks to compare with
 * llvm-symbolizer. It prints as that does: for each address, a function and its FILE:LINE on two
 * lines, from the innermost outwards, then an empty line.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#include "symbol/native_source.h"

static void print_answer(const struct name_batch *batch, const struct name_query *query)
{
    if (!query->name_count)
        puts("??\n??:0");
    for (size_t i = query->name_count; i--;) {
        const struct source_name *name = &batch->names.items[query->first_name + i];
        printf("%s\n%s:%u\n", name->function ? name->function : "??",
               name->file ? name->file : "??", name->line);
    }
    putchar('\n');
}

static void name_addresses(struct name_source *source)
{
    struct name_batch batch = {0};
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;)
        vector_push(&batch.queries, (struct name_query){.address = strtoull(line, NULL, 16)});

    source->answer(source, &batch);
    vector_for_each (query, &batch.queries)
        print_answer(&batch, query);
    vector_deinit(&batch.queries);
    vector_deinit(&batch.names);
}

int main(int argc, char **argv)
{
    int fd = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
    AUTO_OBJECT struct object *object = NULL;
    AUTO_ERROR struct error *error =
        fd < 0 ? error_new("give one readable file") : object_open(fd, argv[1], &object);
    if (error) {
        fprintf(stderr, "name-addresses: %s\n", error->message);
        return STATUS_FAILURE;
    }

    struct warnings warnings;
    warnings_init(&warnings);
    struct name_source *source = native_source_new(&(struct native_source_options){
        .object = object,
        .warnings = &warnings,
        .segments = &(struct segment){.type = PT_LOAD, .file_size = UINT64_MAX},
        .segment_count = 1,
    });
    name_addresses(source);
    source->free(source);

    for (const char *warning; (warning = warnings_take(&warnings));)
        fprintf(stderr, "warning: %s\n", warning);
    warnings_deinit(&warnings);
    return 0;
}
