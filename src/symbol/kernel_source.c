#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include "base/file.h"
#include "object/symbols_name.h"
#include "symbol/kallsyms.h"
#include "symbol/kernel_lookup.h"
#include "symbol/name_cache.h"
#include "symbol/source.h"

enum {
    HEAD_BYTES = 32 * 1024
};

struct kernel_source {
    struct name_source source;
    const char *path;
    struct warnings *warnings;
    bool is_loaded;
    bool asks_kernel; /* through `lookup`; else `kallsyms` has the names */
    struct kernel_lookup lookup;
    struct kallsyms kallsyms;
    struct name_cache cache;
    struct kernel_names other;
    struct buffer others_answer;
};

/* Whether this is the running kernel's own list. */
static bool is_in_proc(int fd)
{
    struct statfs system;
    return !fstatfs(fd, &system) && system.f_type == PROC_SUPER_MAGIC;
}

/* kptr_restrict may hide them from this user. */
static bool shows_addresses(int fd)
{
    AUTO_FREE uint8_t *head = xmalloc(HEAD_BYTES);
    size_t size = 0;
    for (ssize_t got; size < HEAD_BYTES && (got = read(fd, head + size, HEAD_BYTES - size)) > 0;)
        size += got;

    CLEANUP(kallsyms_deinit) struct kallsyms first = {0};
    AUTO_ERROR struct error *hidden = kallsyms_parse(&first, (struct bytes){head, size});
    return !hidden;
}

static struct error *load(struct kernel_source *kernel)
{
    /* The path is the user's own, and may be a pipe. */
    AUTO_CLOSE int fd = open(kernel->path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "cannot open it");
    if (!is_in_proc(fd))
        return kallsyms_read_fd(&kernel->kallsyms, fd);

    kernel->asks_kernel = shows_addresses(fd) && kernel_lookup_init(&kernel->lookup);
    if (kernel->asks_kernel)
        return NULL;
    return lseek(fd, 0, SEEK_SET) ? error_errno(errno, "cannot read it")
                                  : kallsyms_read_fd(&kernel->kallsyms, fd);
}

static bool find(struct kernel_source *kernel, uint64_t address, struct bytes *name,
                 uint64_t *start)
{
    if (kernel->other.find) {
        kernel->others_answer.size = 0;
        if (!kernel->other.find(kernel->other.context, address, &kernel->others_answer) ||
            kallsyms_is_marker(buffer_bytes(&kernel->others_answer)))
            return false;
        *name = symbol_name_uncloned(buffer_bytes(&kernel->others_answer));
        *start = address;
        return true;
    }
    if (kernel->asks_kernel) {
        if (!kernel_lookup_find(&kernel->lookup, address, name, start) || kallsyms_is_marker(*name))
            return false;
        *name = symbol_name_uncloned(*name);
        return true;
    }

    const char *text = kallsyms_find(&kernel->kallsyms, address, start);
    *name = (struct bytes){(const uint8_t *)text, text ? strlen(text) : 0};
    return text;
}

static void answer(struct name_source *source, struct name_batch *batch)
{
    struct kernel_source *kernel = (struct kernel_source *)source;
    if (!kernel->is_loaded) {
        struct error *error = load(kernel);
        kernel->is_loaded = true;
        source->has_symbols = !error;
        warnings_add_error(kernel->warnings,
                           error_wrap(error, "kernel frames have no names: %s", kernel->path));
    }

    vector_for_each (query, &batch->queries) {
        struct bytes symbol;
        uint64_t start;
        if (!find(kernel, query->address, &symbol, &start))
            continue;

        /* Not keyed by its start: a module's addresses can pass to another. */
        const char *name =
            name_cache_get(&kernel->cache, XXH3_64bits(symbol.data, symbol.size), symbol, "");
        name_batch_add(batch, query, (struct source_name){.function = name});
        query->function_offset = query->address - start;
    }
    name_cache_end_batch(&kernel->cache);
}

static void rest(struct name_source *source, bool is_cold)
{
    (void)is_cold;
    name_cache_deinit(&((struct kernel_source *)source)->cache);
}

static void free_source(struct name_source *source)
{
    struct kernel_source *kernel = (struct kernel_source *)source;
    if (kernel->asks_kernel)
        kernel_lookup_deinit(&kernel->lookup);
    name_cache_deinit(&kernel->cache);
    kallsyms_deinit(&kernel->kallsyms);
    buffer_deinit(&kernel->others_answer);
    free(kernel);
}

struct name_source *kernel_source_new(const char *kallsyms_path, struct warnings *warnings)
{
    struct kernel_source *kernel = xcalloc(1, sizeof(*kernel));
    kernel->source = (struct name_source){.answer = answer, .free = free_source, .rest = rest};
    kernel->path = kallsyms_path;
    kernel->warnings = warnings;
    return &kernel->source;
}

struct name_source *kernel_source_from(struct kernel_names names)
{
    struct kernel_source *kernel = (struct kernel_source *)kernel_source_new(NULL, NULL);
    kernel->other = names;
    kernel->is_loaded = kernel->source.has_symbols = true;
    return &kernel->source;
}
