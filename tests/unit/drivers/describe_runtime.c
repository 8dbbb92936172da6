/*
 * For test_python_layouts.py: prints what runtime_detect() makes of a file. Then, for each line
 * "FIRST_LINE CODE_BYTES HEX_TABLE" of the input, prints the line of every second position.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "runtime/runtime.h"

static void print_runtime(const struct runtime *runtime)
{
    struct runtime_attachment attachment = {0};
    if (runtime->is_supported)
        runtime->type->attach(runtime, &(struct runtime_process){0}, &attachment);
    printf("version %s\nsupported %d\nanchor %" PRIu64 "\nlayout ", runtime->version,
           runtime->is_supported, attachment.anchor);
    for (size_t i = 0; runtime->is_supported && i < sizeof(attachment.layout); i++)
        printf("%02x", ((const uint8_t *)attachment.layout)[i]);
    putchar('\n');
    vector_for_each (range, &runtime->ranges)
        printf("range %" PRIu64 " %" PRIu64 "\n", range->start, range->end);
}

static void print_lines(const struct runtime *runtime, char *question)
{
    uint32_t first_line = strtoul(question, &question, 10);
    long code_bytes = strtol(question, &question, 10);
    AUTO_BUFFER struct buffer table = {0};
    for (question += strspn(question, " "); question[0] && question[1]; question += 2)
        buffer_u8(&table, strtoul((char[]){question[0], question[1], 0}, NULL, 16));

    printf("lines");
    for (int32_t position = 0; position < code_bytes; position += 2)
        printf(" %u", runtime->type->line_at(runtime, buffer_bytes(&table), first_line, position));
    putchar('\n');
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;

    AUTO_OBJECT struct object *object = NULL;
    int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    struct error *error = object_open(fd, argv[1], &object);
    file_close(&fd);
    if (error) {
        fprintf(stderr, "%s: %s\n", argv[1], error->message);
        error_free(error);
        return 1;
    }

    struct warnings warnings;
    warnings_init(&warnings);
    struct runtime *runtime = runtime_detect(object, &warnings);
    for (const char *warning; (warning = warnings_take(&warnings));)
        printf("warning %s\n", warning);
    if (runtime)
        print_runtime(runtime);

    AUTO_FREE char *question = NULL;
    size_t capacity = 0;
    while (runtime && runtime->is_supported && getline(&question, &capacity, stdin) > 0)
        print_lines(runtime, question);

    runtime_free(runtime);
    warnings_deinit(&warnings);
    return 0;
}
