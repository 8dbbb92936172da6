#include "capture/probe/requests.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

struct error *doorbell_init(struct doorbell *doorbell, const struct bpf_programs *programs)
{
    long page = sysconf(_SC_PAGESIZE);
    void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, programs->doorbell_fd, 0);
    if (consumer != MAP_FAILED)
        doorbell->consumer = consumer;
    void *producer = mmap(NULL, page, PROT_READ, MAP_SHARED, programs->doorbell_fd, page);
    if (producer != MAP_FAILED)
        doorbell->producer = producer;
    return doorbell->consumer && doorbell->producer
               ? NULL
               : error_errno(errno, "cannot map the BPF map 'doorbell'");
}

void doorbell_deinit(struct doorbell *doorbell)
{
    if (doorbell->consumer)
        munmap(doorbell->consumer, sysconf(_SC_PAGESIZE));
    if (doorbell->producer)
        munmap((void *)doorbell->producer, sysconf(_SC_PAGESIZE));
    *doorbell = (struct doorbell){0};
}

bool doorbell_listen(const struct bpf_programs *programs, int epoll_fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    return !epoll_ctl(epoll_fd, EPOLL_CTL_ADD, programs->doorbell_fd, &event);
}

/* epoll drops a wakeup if the ring is empty when it looks, so the last record stays for others. */
void doorbell_clear(const struct doorbell *doorbell)
{
    uint64_t end = __atomic_load_n(doorbell->producer, __ATOMIC_ACQUIRE);
    if (end >= BPF_DOORBELL_RECORD_BYTES)
        __atomic_store_n(doorbell->consumer, end - BPF_DOORBELL_RECORD_BYTES, __ATOMIC_RELEASE);
}

static uint64_t in_phase(uint64_t state, enum bpf_request_phase phase)
{
    return (state & ~(uint64_t)BPF_REQUEST_PHASE_MASK) | phase;
}

/* The state is read again, since another listener may have freed the slot during the copy. */
bool request_read(const struct bpf_request *slot, struct bpf_request *request)
{
    uint64_t state = __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE);
    uint64_t posted = in_phase(state, BPF_REQUEST_POSTED);
    if (state != posted && state != in_phase(state, BPF_REQUEST_ORPHANED))
        return false;

    *request = (struct bpf_request){posted, slot->pid, slot->tid, .range = slot->range};
    return in_phase(__atomic_load_n(&slot->state, __ATOMIC_SEQ_CST), BPF_REQUEST_POSTED) == posted;
}

bool request_is_orphaned(const struct bpf_request *slot, const struct bpf_request *request)
{
    return __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE) ==
           in_phase(request->state, BPF_REQUEST_ORPHANED);
}

void request_finish(struct bpf_request *slot, const struct bpf_request *request)
{
    uint64_t posted = request->state;
    if (!__sync_bool_compare_and_swap(&slot->state, posted, in_phase(posted, BPF_REQUEST_SERVED)))
        __sync_bool_compare_and_swap(&slot->state, in_phase(posted, BPF_REQUEST_ORPHANED),
                                     BPF_REQUEST_FREE);
}

/* The low byte of `request_servers.word`. The bits above it are the request's `state`. */
enum {
    SERVERS_COUNT_MASK = 0x7f,
    SERVERS_DONE = 0x80,
    SERVERS_STATE_SHIFT = 8,
};

/* The slot is checked after the word is read, so a late server cannot replace a newer count. */
bool request_join(struct request_servers *servers, const struct bpf_request *slot,
                  const struct bpf_request *request)
{
    uint64_t empty = request->state << SERVERS_STATE_SHIFT;
    uint64_t word = servers->word;
    uint64_t joined;
    do {
        bool is_counted = (word ^ empty) >> SERVERS_STATE_SHIFT == 0;
        uint64_t state = __atomic_load_n(&slot->state, __ATOMIC_SEQ_CST);
        if (in_phase(state, BPF_REQUEST_POSTED) != request->state ||
            (is_counted && word & SERVERS_DONE))
            return false;
        joined = (is_counted ? word : empty) + 1;
    } while (!atomic_compare_exchange_weak(&servers->word, &word, joined));
    return true;
}

void request_leave(struct request_servers *servers, struct bpf_request *slot,
                   const struct bpf_request *request)
{
    servers->word |= SERVERS_DONE;
    if (!(--servers->word & SERVERS_COUNT_MASK))
        request_finish(slot, request);
}
