#include "capture/probe/reception.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "capture/engine/priority.h"
#include "capture/probe/library.h"

struct reception {
    struct probing *probing;
    pthread_t thread;
    bool is_running;
    int epoll_fd;
    int stop_fd;
    int wake_fd;
    uint64_t received[BPF_QUESTIONS]; /* the state of the last request in each slot */

    atomic_size_t added;
    atomic_size_t taken;
    struct question queue[PRELOAD_SLOTS];
};

static struct preload_slot *slot_of(const struct probing *probing, const struct question *question)
{
    return &probing->target->library->board->slots[question->request.ticket % PRELOAD_SLOTS];
}

static bool change_state(const struct probing *probing, const struct question *question,
                         uint32_t from, uint32_t to)
{
    uint32_t ticket = question->request.ticket << PRELOAD_TICKET_SHIFT;
    return atomic_compare_exchange_strong(&slot_of(probing, question)->state,
                                          &(uint32_t){ticket | from}, ticket | to);
}

bool question_reply(const struct probing *probing, const struct question *question, uint32_t bits,
                    pid_t keeper)
{
    struct preload_slot *slot = slot_of(probing, question);
    slot->keeper_pid = keeper;
    bits |= PRELOAD_ANSWERED | (question->held ? 0 : PRELOAD_MAY_CALL);
    bool has_waited =
        change_state(probing, question, question->held ? PRELOAD_ASKED : PRELOAD_WORKING, bits);
    if (question->held)
        request_finish(question->held, &question->request);
    else
        syscall(SYS_futex, &slot->state, FUTEX_WAKE, INT_MAX);
    return has_waited;
}

/* Only one thread is sent to sleep in vain for a dispatcher that is starved. */
static bool can_serve(const struct reception *reception, const struct question *question)
{
    const struct target *target = reception->probing->target;
    const struct preload_board *board = target->library->board;
    return reception->added - reception->taken < ARRAY_SIZE(reception->queue) &&
           board->dead_heartbeat != board->heartbeat &&
           (!target->threads_only || (pid_t)question->request.pid == target->ids.items[0]);
}

/* Returns whether the question needs an answer. */
static bool receive(const struct reception *reception, struct question *question,
                    struct bpf_request *slot)
{
    const struct probing *probing = reception->probing;
    const struct preload_slot *asked = slot_of(probing, question);
    question->asked.question = asked->question;
    question->asked.facts = asked->facts;
    question->asked.program_fd = asked->program_fd;
    memcpy(question->asked.wrapped, asked->wrapped, sizeof(asked->wrapped));

    /* The filters that hotwick has itself were there before the command, and let hotwick work. */
    bool is_served = can_serve(reception, question);
    if (is_served && question->request.seccomp_filters > probing->own_status.seccomp_filters) {
        question->held = slot;
        return true;
    }
    is_served = is_served && change_state(probing, question, PRELOAD_ASKED, PRELOAD_WORKING);
    request_finish(slot, &question->request);
    return is_served;
}

static void receive_all(struct reception *reception)
{
    struct probing *probing = reception->probing;
    doorbell_clear(&probing->doorbell);
    for (size_t i = 0; i < BPF_QUESTIONS; i++) {
        struct bpf_request *slot = &probing->programs->shared->waits.questions[i];
        struct bpf_request request;
        if (!request_read(slot, &request) || request.state == reception->received[i])
            continue;
        reception->received[i] = request.state;

        struct question question = {.request = request, .time_ns = clock_now_ns()};
        if (!receive(reception, &question, slot))
            continue;
        reception->queue[reception->added % ARRAY_SIZE(reception->queue)] = question;
        reception->added++;
        eventfd_write(reception->wake_fd, 1);
    }
}

static void *run(void *context)
{
    struct reception *reception = context;
    reception->probing->programs->shared->waits.follower_priority = priority_raise_to_real_time();
    for (struct epoll_event event = {0}; !event.data.u32;) {
        epoll_wait(reception->epoll_fd, &event, 1, -1);
        receive_all(reception);
    }
    return NULL;
}

struct error *reception_start(struct probing *probing, int wake_fd, struct reception **reception)
{
    struct reception *started = *reception = xcalloc(1, sizeof(*started));
    started->probing = probing;
    started->wake_fd = wake_fd;
    started->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    started->stop_fd = eventfd(0, EFD_CLOEXEC);

    struct epoll_event stop = {.events = EPOLLIN, .data.u32 = true};
    bool is_ready = started->epoll_fd >= 0 && started->stop_fd >= 0 &&
                    !epoll_ctl(started->epoll_fd, EPOLL_CTL_ADD, started->stop_fd, &stop) &&
                    doorbell_listen(probing->programs, started->epoll_fd);
    int code = is_ready ? thread_start(&started->thread, run, started) : errno;
    started->is_running = !code;
    return code ? error_errno(code, "cannot start the thread that answers hotwick's library")
                : NULL;
}

void reception_stop(struct reception *reception)
{
    if (!reception || !reception->is_running)
        return;
    eventfd_write(reception->stop_fd, 1);
    pthread_join(reception->thread, NULL);
    reception->is_running = false;
}

void reception_free(struct reception *reception)
{
    if (!reception)
        return;
    reception_stop(reception);
    file_close(&reception->epoll_fd);
    file_close(&reception->stop_fd);
    free(reception);
}

bool reception_take(struct reception *reception, struct question *question)
{
    if (!reception || reception->taken == reception->added)
        return false;
    *question = reception->queue[reception->taken % ARRAY_SIZE(reception->queue)];
    reception->taken++;
    return true;
}
