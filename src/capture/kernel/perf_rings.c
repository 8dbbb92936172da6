#include "capture/kernel/perf_rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/kernel/access.h"
#include "capture/kernel/cpus.h"

enum {
    MAX_RECORD_BYTES = 1 << 16,
    TIME_IN_SAMPLE = 16
};

static size_t mapped_size(const struct perf_rings *rings)
{
    return rings->ring_bytes + sysconf(_SC_PAGESIZE);
}

void perf_rings_deinit(struct perf_rings *rings)
{
    perf_events_close(&rings->events);
    vector_for_each (ring, &rings->rings)
        munmap(ring->page, mapped_size(rings));
    perf_events_close(&rings->owners);
    vector_deinit(&rings->rings);
    vector_deinit(&rings->ready);
    free(rings->unwrapped);
    *rings = (struct perf_rings){0};
}

/* The ring belongs to an idle event on hotwick itself: one on the target hangs up when that ends.
 */
static struct error *add_ring(struct perf_rings *rings, int cpu)
{
    const struct perf_rings_options *options = &rings->options;
    struct perf_scope self = {.access = options->access};
    struct perf_event_attr attribute =
        perf_event_attribute(&self, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attribute.exclude_kernel = true;
    attribute.watermark = true;
    attribute.wakeup_watermark = options->wake_at_once ? 1 : rings->ring_bytes / 4;
    TRY(kernel_access_open_event(&attribute, &self, cpu, &rings->owners));

    int fd = rings->owners.items[rings->owners.count - 1];
    uint8_t *mapped = mmap(NULL, mapped_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        int code = errno;
        close(rings->owners.items[--rings->owners.count]);
        struct error *error = error_errno(code, "cannot map a perf ring");
        if (code != EPERM)
            return error;
        error->code = ENOMEM;
        return error_advise(error, "raise the limit on locked memory (ulimit -l)");
    }
    vector_push(&rings->rings, (struct perf_ring){.cpu = cpu,
                                                  .page = (struct perf_event_mmap_page *)mapped,
                                                  .fd = fd,
                                                  .data = mapped + sysconf(_SC_PAGESIZE)});

    if (epoll_ctl(options->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}))
        return error_errno(errno, "cannot watch a perf ring");
    return NULL;
}

struct error *perf_rings_init(struct perf_rings *rings, const struct perf_rings_options *options)
{
    AUTO_VECTOR int_vector cpus = {0};
    TRY(options->is_for_cpus ? cpus_list_online(&cpus) : cpus_list_present(&cpus));

    /* The kernel rounds a smaller ring up to a page, which on arm64 may have 64 kB. */
    size_t min_bytes = MAX(options->min_bytes, (size_t)sysconf(_SC_PAGESIZE));
    for (size_t bytes = MAX(options->max_bytes, min_bytes);; bytes /= 2) {
        *rings = (struct perf_rings){
            .options = *options, .ring_bytes = bytes, .unwrapped = xmalloc(MAX_RECORD_BYTES)};
        struct error *error = NULL;
        for (size_t i = 0; !error && i < cpus.count; i++)
            error = add_ring(rings, cpus.items[i]);
        if (!error)
            return NULL;

        perf_rings_deinit(rings);
        if (error->code != ENOMEM || bytes <= min_bytes)
            return error;
        error_free(error);
    }
}

/* Records are 8-byte aligned, so no word wraps around. */
static const void *word_at(const struct perf_rings *rings, const struct perf_ring *ring,
                           uint64_t position)
{
    return ring->data + (position & (rings->ring_bytes - 1));
}

static const struct perf_event_header *next_header(const struct perf_rings *rings,
                                                   const struct perf_ring *ring)
{
    return word_at(rings, ring, ring->tail);
}

/* False if the ring has no more. */
static bool peek(const struct perf_rings *rings, struct perf_ring *ring)
{
    const struct perf_event_header *header = next_header(rings, ring);
    if (ring->tail == ring->head || header->size < sizeof(*header))
        return false;

    /* Other records end in TID, TIME and ID. */
    uint64_t at = TIME_IN_SAMPLE;
    if (header->type != PERF_RECORD_SAMPLE)
        at = header->size - 2 * sizeof(uint64_t);
    ring->next_time_ns = *(const uint64_t *)word_at(rings, ring, ring->tail + at);
    return true;
}

/* The head is read after the store, so that no moment at which the ring was full goes unseen. */
static void give_back_room(const struct perf_rings *rings, struct perf_ring *ring)
{
    uint64_t old_tail = ring->given_back;
    ring->given_back = ring->tail;
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_SEQ_CST);
    if (!rings->options.record_bytes)
        return;

    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST);
    if (head - old_tail + rings->options.record_bytes < rings->ring_bytes)
        return;
    ring->last_full = head;
    if (ring->first_full <= ring->tail)
        ring->first_full = head;
}

static void release_current(struct perf_rings *rings)
{
    struct perf_ring *ring = TAKE(rings->current);
    if (ring)
        give_back_room(rings, ring);
}

static struct error *attach_to_ring(struct perf_rings *rings, const struct perf_ring *ring,
                                    struct perf_event_attr *attribute,
                                    const struct perf_scope *scope)
{
    if (!perf_scope_has_cpu(scope, ring->cpu))
        return NULL;
    TRY(kernel_access_open_event(attribute, scope, ring->cpu, &rings->events));
    int fd = rings->events.items[rings->events.count - 1];
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
        return error_errno(errno, "cannot share a perf ring");
    return NULL;
}

struct error *perf_rings_attach(struct perf_rings *rings, struct perf_event_attr *attribute,
                                const struct perf_scope *scope)
{
    attribute->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    attribute->sample_id_all = true;
    if (scope->tid >= 0) {
        vector_for_each (ring, &rings->rings)
            TRY(attach_to_ring(rings, ring, attribute, scope));
        return NULL;
    }

    vector_for_each (ring, &rings->rings) {
        if (ring->cpu == scope->cpu)
            return attach_to_ring(rings, ring, attribute, scope);
    }

    /* A new ring moves the others. */
    release_current(rings);
    rings->ready.count = 0;
    TRY(add_ring(rings, scope->cpu));
    return attach_to_ring(rings, &rings->rings.items[rings->rings.count - 1], attribute, scope);
}

void perf_rings_refresh(struct perf_rings *rings)
{
    release_current(rings);
    rings->ready.count = 0;
    vector_for_each (ring, &rings->rings) {
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        if (peek(rings, ring))
            vector_push(&rings->ready, ring);
    }
}

static struct bytes contiguous_record(struct perf_rings *rings, const struct perf_ring *ring)
{
    const struct perf_event_header *header = next_header(rings, ring);
    size_t before_end = ring->data + rings->ring_bytes - (const uint8_t *)header;
    if (header->size <= before_end)
        return (struct bytes){(const uint8_t *)header, header->size};

    memcpy(rings->unwrapped, header, before_end);
    memcpy(rings->unwrapped + before_end, ring->data, header->size - before_end);
    return (struct bytes){rings->unwrapped, header->size};
}

bool perf_rings_next(struct perf_rings *rings, uint64_t until_ns, struct perf_record *record)
{
    release_current(rings);

    struct perf_ring **oldest = NULL;
    vector_for_each (ring, &rings->ready) {
        if (!oldest || (*ring)->next_time_ns < (*oldest)->next_time_ns)
            oldest = ring;
    }
    if (!oldest || (*oldest)->next_time_ns > until_ns)
        return false;

    struct perf_ring *ring = rings->current = *oldest;
    const struct perf_event_header *header = next_header(rings, ring);
    *record = (struct perf_record){
        .type = header->type,
        .misc = header->misc,
        .cpu = ring->cpu,
        .time_ns = ring->next_time_ns,
        .body = cursor_at(contiguous_record(rings, ring), sizeof(*header)),
    };

    ring->tail += header->size;
    record->precedes_loss = ring->tail == ring->first_full || ring->tail == ring->last_full;
    if (!peek(rings, ring))
        *oldest = rings->ready.items[--rings->ready.count];
    return true;
}
