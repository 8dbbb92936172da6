#include "capture/engine/sideband.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/hex.h"
#include "capture/kernel/cpus.h"

enum {
    PRIVILEGED_RING_BYTES = 512 << 10,
    RING_BYTES = 128 << 10, /* leaves most of a user's locked memory to the samples */
    ALL_POLLED_RINGS_BYTES = 4 << 20,
    MIN_RING_BYTES = 16 << 10,
    RECORD_BUILD_ID_BYTES = 20,
    MAX_RECORD_BYTES = PATH_MAX + 256, /* a mapping's, after a record of loss */
};

static size_t ring_bytes(bool is_polled)
{
    size_t bytes = geteuid() ? RING_BYTES : PRIVILEGED_RING_BYTES;
    size_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
    while (is_polled && bytes > RING_BYTES && bytes * cpus > ALL_POLLED_RINGS_BYTES)
        bytes /= 2;
    return bytes;
}

struct error *sideband_init(struct sideband *sideband, const struct target *target,
                            struct processes *processes, struct warnings *warnings, int epoll_fd,
                            bool is_polled)
{
    sideband->processes = processes;
    sideband->warnings = warnings;

    /*
     * Waking at once gets a file open before it is deleted, or its container is gone, but costs the
     * target an interrupt for every record.
     */
    struct perf_rings_options options = {.max_bytes = ring_bytes(is_polled),
                                         .min_bytes = MIN_RING_BYTES,
                                         .record_bytes = MAX_RECORD_BYTES,
                                         .wake_at_once = !is_polled,
                                         .is_for_cpus = target_is_wide(target),
                                         .epoll_fd = epoll_fd,
                                         .access = target->access};
    return perf_rings_init(&sideband->rings, &options);
}

void sideband_deinit(struct sideband *sideband)
{
    perf_rings_deinit(&sideband->rings);
}

struct error *sideband_attach(struct sideband *sideband, const struct perf_scope *scope)
{
    struct perf_event_attr attribute =
        perf_event_attribute(scope, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attribute.exclude_kernel = true;
    attribute.mmap = attribute.mmap2 = true;
    attribute.build_id = !sideband->lacks_build_ids;
    attribute.comm = attribute.comm_exec = attribute.task = true;

    /* Enabled only once it has a ring, or its first records would vanish without a count. */
    int_vector *events = &sideband->rings.events;
    size_t first = events->count;
    struct error *error = perf_rings_attach(&sideband->rings, &attribute, scope);
    if (error && error->code == EINVAL && !events->count && attribute.build_id) {
        error_free(error);
        sideband->lacks_build_ids = true;
        attribute.build_id = false;
        error = perf_rings_attach(&sideband->rings, &attribute, scope);
    }
    if (!scope->start_at_exec && events->count > first)
        perf_events_enable(&(int_vector){events->items + first, events->count - first, 0}, true);
    return error;
}

void sideband_check_cpus(const struct sideband *sideband)
{
    if (sideband->rings.options.is_for_cpus)
        return;

    AUTO_VECTOR int_vector present = {0};
    error_free(cpus_list_present(&present));
    if (present.count > sideband->rings.rings.count)
        warnings_add(sideband->warnings,
                     "a CPU was added to the machine, and what the target did there is missing or "
                     "incomplete; start hotwick again, or use --cgroup or -a");
}

static struct task_id read_task(struct cursor *body)
{
    struct task_id id = {.pid = (pid_t)cursor_u32(body)};
    id.tid = (pid_t)cursor_u32(body);
    return id;
}

/* A process that has ended is still known for a moment, and its pid may be a stranger's by then. */
static bool concerns_target(const struct sideband *sideband, struct perf_record record)
{
    /* Each record starts with its pid. A fork goes on with the parent's. */
    struct task_id pids = read_task(&record.body);
    pid_t pid = record.type == PERF_RECORD_FORK ? pids.tid : pids.pid;
    const struct process *process = table_get_pointer(&sideband->processes->by_pid, pid);
    return process && process->living_count;
}

static void on_mmap(struct processes *processes, struct perf_record *record)
{
    struct cursor *body = &record->body;
    struct task_id id = read_task(body);
    char build_id[2 * RECORD_BUILD_ID_BYTES + 1] = "";
    struct mapping_record mapping = {.build_id = build_id, .time_ns = record->time_ns};
    mapping.start = cursor_u64(body);
    mapping.end = mapping.start + cursor_u64(body);
    mapping.offset = cursor_u64(body);

    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = cursor_u32(body) & UINT8_MAX;
        struct bytes bytes = cursor_bytes(body, RECORD_BUILD_ID_BYTES);
        hex_encode(build_id, bytes.data, MIN(size, bytes.size));
    } else {
        uint32_t major = cursor_u32(body);
        mapping.device = makedev(major, cursor_u32(body));
        mapping.inode = cursor_u64(body);
        mapping.generation = cursor_u64(body);
    }
    mapping.is_writable = cursor_u32(body) & PROT_WRITE;
    cursor_skip(body, sizeof(uint32_t)); /* flags */
    mapping.path = cursor_string(body);

    if (mapping.path && id.pid > 0)
        processes_on_map(processes, id, &mapping);
}

static void on_comm(struct processes *processes, struct perf_record *record)
{
    struct task_id id = read_task(&record->body);
    const char *name = cursor_string(&record->body);
    if (name && id.pid > 0)
        processes_on_name(processes, id, name, record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void on_task(struct processes *processes, struct perf_record *record)
{
    struct task_id pids = read_task(&record->body);
    struct task_id tids = read_task(&record->body);
    struct task_id task = {pids.pid, tids.pid};
    struct task_id parent = {pids.tid, tids.tid};

    /* A task outside hotwick's pid namespace has the id 0. */
    if (task.pid <= 0 || task.tid <= 0)
        return;
    if (record->type == PERF_RECORD_EXIT)
        processes_on_exit(processes, task, record->time_ns);
    else if (parent.pid > 0)
        processes_on_fork(processes, parent, task);
}

void sideband_refresh(struct sideband *sideband)
{
    perf_rings_refresh(&sideband->rings);
}

static void apply(struct processes *processes, struct perf_record *record)
{
    processes->now_ns = record->time_ns;
    if (record->type == PERF_RECORD_MMAP2)
        on_mmap(processes, record);
    else if (record->type == PERF_RECORD_COMM)
        on_comm(processes, record);
    else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        on_task(processes, record);
}

static void on_loss(struct sideband *sideband, uint64_t until_ns)
{
    processes_on_loss(sideband->processes, until_ns);
    warnings_add(sideband->warnings,
                 "the kernel dropped records of new processes and mappings; the stacks of "
                 "processes that ended before /proc could be read are marked as truncated");
}

void sideband_advance(struct sideband *sideband, uint64_t time_ns)
{
    struct perf_record record;
    while (perf_rings_next(&sideband->rings, time_ns, &record)) {
        if (record.type == PERF_RECORD_LOST)
            on_loss(sideband, record.time_ns);
        else if (!sideband->sifts || concerns_target(sideband, record))
            apply(sideband->processes, &record);
        if (record.precedes_loss)
            on_loss(sideband, clock_now_ns());
    }
}
