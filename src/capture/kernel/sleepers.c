#include "capture/kernel/sleepers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/file.h"
#include "bpf/sleepers.bpf.o.h"

static void release_object(struct bpf_object **object)
{
    bpf_object__close(*object);
}

static void release_link(struct bpf_link **link)
{
    bpf_link__destroy(*link);
}

static struct error *load(struct bpf_object *object, const pid_vector *tids)
{
    struct bpf_map *wanted = bpf_object__find_map_by_name(object, "wanted_tids");
    int result = bpf_map__set_max_entries(wanted, tids->count) ?: bpf_object__load(object);
    for (size_t i = 0; !result && i < tids->count; i++)
        result = bpf_map_update_elem(bpf_map__fd(wanted), &tids->items[i], &(uint32_t){1}, BPF_ANY);
    return result ? error_errno(-result, "cannot load the BPF task iterator") : NULL;
}

static struct error *read_all(int fd, sleeper_vector *sleepers)
{
    AUTO_BUFFER struct buffer records = {0};
    for (ssize_t size = -1; size;) {
        size = read(fd, buffer_reserve(&records, sizeof(struct sleeper)), sizeof(struct sleeper));
        /* The kernel takes a break with EAGAIN after a million tasks that gave no output. */
        if (size < 0 && errno != EINTR && errno != EAGAIN)
            return error_errno(errno, "cannot read the BPF task iterator");
        records.size += MAX(size, 0);

        if (records.size >= sizeof(struct sleeper)) {
            vector_push(sleepers, *(const struct sleeper *)records.data);
            records.size -= sizeof(struct sleeper);
            memmove(records.data, records.data + sizeof(struct sleeper), records.size);
        }
    }
    return NULL;
}

struct error *sleepers_from_bpf(const pid_vector *tids, sleeper_vector *sleepers)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "hotwick");
    CLEANUP(release_object)
    struct bpf_object *object =
        bpf_object__open_mem(sleepers_bpf_o, sizeof(sleepers_bpf_o) - 1, &options);
    if (!object)
        return error_errno(errno, "cannot read the built-in BPF task iterator");
    TRY(load(object, tids));

    CLEANUP(release_link)
    struct bpf_link *link =
        bpf_program__attach_iter(bpf_object__find_program_by_name(object, "on_task"), NULL);
    AUTO_CLOSE int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
    if (fd < 0)
        return error_errno(errno, "cannot start the BPF task iterator");
    return read_all(fd, sleepers);
}

bool sleeper_is_unmoved(const struct sleeper *sleeper)
{
    struct task_status status;
    AUTO_ERROR struct error *error = procfs_status((pid_t)sleeper->tid, &status);
    return !error && status.is_asleep && status.switches == sleeper->switches;
}
