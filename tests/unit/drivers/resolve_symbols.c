/*
 * resolve-symbols per-probe|per-file|parallel REPEATS FILE...
 *
 * Resolves the files' allocator symbols to file offsets, for the benchmark. Prints the milliseconds
 * that one repeat took, the number of offsets, and their sum, which every mode must agree on.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/pool.h"
#include "capture/heap/allocator_names.h"
#include "object/probe/site.h"

struct resolution {
    struct job job;
    const char *path;
    const char *only; /* the one name that is wanted, or NULL for all */
    uint64_t count;
    uint64_t sum;
};

typedef VECTOR(struct resolution) resolution_list;

static uint32_t wanted_tag(const void *only, struct bytes name)
{
    return only ? bytes_are(name, only) : allocator_tag(name);
}

static struct object *read_symbols(const char *path, const char *only, probe_symbol_list *symbols)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct object *object = NULL;
    error_free(object_open(fd, path, &object));
    file_close(&fd);
    if (object)
        error_free(probe_symbols_find(object, wanted_tag, only, symbols));
    return object;
}

static void resolve(struct job *job)
{
    struct resolution *resolution = (struct resolution *)job;
    AUTO_PROBE_SYMBOLS probe_symbol_list symbols = {0};
    AUTO_OBJECT struct object *object = read_symbols(resolution->path, resolution->only, &symbols);
    vector_for_each (symbol, &symbols) {
        uint64_t offset = 0;
        AUTO_ERROR struct error *error = probe_site_offset(object, symbol->address, &offset);
        resolution->count += !error;
        resolution->sum += offset;
    }
}

/* `names` owns the names. */
static void add_each_probe(resolution_list *work, const char *path, struct intern *names)
{
    AUTO_PROBE_SYMBOLS probe_symbol_list symbols = {0};
    struct object *object = read_symbols(path, NULL, &symbols);
    object_release(&object);

    AUTO_TABLE struct table added = {0};
    vector_for_each (symbol, &symbols) {
        uint32_t id = intern_add_string(names, symbol->name);
        if (!table_get(&added, id))
            vector_push(work, (struct resolution){.path = path, .only = intern_string(names, id)});
        table_set(&added, id, true);
    }
}

int main(int argc, char **argv)
{
    unsigned long repeats = argc > 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (!repeats) {
        fputs("usage: resolve-symbols per-probe|per-file|parallel REPEATS FILE...\n", stderr);
        return STATUS_USAGE;
    }

    AUTO_INTERN struct intern names = {0};
    AUTO_VECTOR resolution_list work = {0};
    for (unsigned long repeat = 0; repeat < repeats; repeat++) {
        for (int i = 3; i < argc; i++) {
            if (!strcmp(argv[1], "per-probe"))
                add_each_probe(&work, argv[i], &names);
            else
                vector_push(&work, (struct resolution){.path = argv[i]});
        }
    }

    uint64_t start_ns = clock_now_ns();
    struct pool *pool = pool_new(strcmp(argv[1], "parallel") == 0 ? 0 : 1);
    vector_for_each (resolution, &work) {
        resolution->job.run = resolve;
        pool_submit(pool, &resolution->job);
    }
    pool_free(pool);
    double ms = (double)(clock_now_ns() - start_ns) / 1e6 / (double)repeats;

    uint64_t count = 0;
    uint64_t sum = 0;
    vector_for_each (resolution, &work) {
        count += resolution->count;
        sum += resolution->sum;
    }
    printf("%f %" PRIu64 " %" PRIu64 "\n", ms, count / repeats, sum / repeats);
    return 0;
}
