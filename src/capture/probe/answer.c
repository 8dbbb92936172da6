#include "capture/probe/answer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/probe/library.h"
#include "capture/probe/settle.h"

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

/* The filters that hotwick has itself were there before the command, and let hotwick work. */
static bool may_call(const struct probing *probing, const struct question *question)
{
    return question->status.seccomp_filters <= probing->own_status.seccomp_filters;
}

bool question_receive(struct question *question, struct probing *probing, struct bpf_request *slot)
{
    const struct target *target = probing->target;
    const struct bpf_request *request = &question->request;
    question->time_ns = clock_now_ns();
    AUTO_ERROR struct error *error = procfs_status((pid_t)request->tid, &question->status);
    if (error && !procfs_means_gone(error))
        warnings_add(probing->warnings, "some processes lack their probes: %s", error->message);

    bool is_wanted = !error && target->library &&
                     (!target->threads_only || (pid_t)request->pid == target->ids.items[0]);
    if (is_wanted) {
        const struct preload_slot *asked = slot_of(probing, question);
        question->asked.question = asked->question;
        question->asked.facts = asked->facts;
        question->asked.program_fd = asked->program_fd;
        memcpy(question->asked.wrapped, asked->wrapped, sizeof(asked->wrapped));
    }
    if (is_wanted && !may_call(probing, question)) {
        question->held = slot;
        return true;
    }

    is_wanted = is_wanted && change_state(probing, question, PRELOAD_ASKED, PRELOAD_WORKING);
    request_finish(slot, request);
    return is_wanted;
}

/* Returns whether the thread has waited for it. */
static bool reply(const struct probing *probing, const struct question *question, uint32_t bits)
{
    bits |= PRELOAD_ANSWERED | (may_call(probing, question) ? PRELOAD_MAY_CALL : 0);
    bool has_waited =
        change_state(probing, question, question->held ? PRELOAD_ASKED : PRELOAD_WORKING, bits);
    if (question->held)
        request_finish(question->held, &question->request);
    else
        syscall(SYS_futex, &slot_of(probing, question)->state, FUTEX_WAKE, INT_MAX);
    return has_waited;
}

/* A traced program would show the library: in strace's output, or among a debugger's files. */
static void answer_handover(const struct question *question, struct member *member)
{
    const struct probing *probing = member->attachment.probing;
    const struct task_status *status = &question->status;
    bool is_exec = question->asked.question == PRELOAD_WILL_EXEC;
    if (is_exec)
        member->execs_in_thread = question->request.tid != question->request.pid;

    bool hands_over = (is_exec || !probing->target->threads_only) &&
                      !member_is_traced(member, status) && may_call(probing, question);
    if (hands_over)
        slot_of(probing, question)->keeper_pid =
            library_keeper_for(probing->target->library, status->user, status->group);
    reply(probing, question, hands_over ? PRELOAD_MAY_HAND_OVER : 0);
}

static bool foresee(const struct question *question, struct member *member)
{
    AUTO_FREE char *path =
        xformat("/proc/%u/fd/%d", question->request.tid, question->asked.program_fd);
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct settling settling = {(pid_t)question->request.tid,
                                .is_still = question->asked.facts & PRELOAD_WAS_SPAWNED};
    return member_foresee(member, &settling, fd);
}

static bool settle(const struct question *question, struct member *member, uint32_t *bits)
{
    uint32_t kind = question->asked.question;
    if (kind == PRELOAD_STARTED) {
        table_deinit(&member->files);
        member->probes_wrapped = false;
    }
    /* The probes were for a program that did not start, or were tied to a thread that has ended. */
    if (kind == PRELOAD_EXEC_FAILED || (kind == PRELOAD_STARTED && member->execs_in_thread)) {
        member_withdraw(member);
        member->execs_in_thread = false;
    }
    if (question->asked.facts & PRELOAD_NEEDS_PROBES)
        member->probes_wrapped = true;

    /* Without multi links, a probe is for whoever shares the memory, and would be hit twice. */
    if (kind == PRELOAD_VFORKED && !member->attachment.probing->programs->has_multi_links)
        return true;

    struct settling settling = {(pid_t)question->request.tid,
                                .is_still = !question->held &&
                                            (kind == PRELOAD_STARTED || kind == PRELOAD_FORKED),
                                .wrapped = question->asked.wrapped};
    bool has_all = member_settle(member, &settling);
    *bits = (member->attachment.since_ns ? PRELOAD_HAS_PROBES : 0) |
            (settling.may_call_wrapped ? PRELOAD_COUNT_ALL : 0) |
            (member->probes_wrapped && has_all ? PRELOAD_COUNT_NOTHING : 0);
    return has_all;
}

void question_answer(const struct question *question, struct member *member)
{
    uint32_t kind = question->asked.question;
    uint32_t facts = question->asked.facts;
    bool was_spawned = facts & PRELOAD_WAS_SPAWNED;
    bool is_newborn = was_spawned || kind == PRELOAD_FORKED || kind == PRELOAD_VFORKED;
    struct excuse excuse = {is_newborn ? 0 : member->asked_ns, question->time_ns, was_spawned};
    bool is_command = member->attachment.pid == member->attachment.probing->target->ids.items[0];
    excuse.is_for_spawn &= !is_command;
    member->has_ended = false;

    /* Another thread may be loading a library meanwhile, whose question excuses it later. */
    if (kind == PRELOAD_WILL_SPAWN) {
        answer_handover(question, member);
        return;
    }
    member->asked_ns = question->time_ns;
    if (kind == PRELOAD_WILL_EXEC) {
        answer_handover(question, member);
        return;
    }

    uint32_t bits = 0;
    bool is_alone = kind == PRELOAD_WILL_EXEC_ALONE;
    bool has_all =
        is_alone ? foresee(question, member) || was_spawned : settle(question, member, &bits);
    if (!reply(member->attachment.probing, question, bits) || !has_all ||
        facts & PRELOAD_HAS_RUN_ON || (is_alone && !was_spawned))
        return;
    coverage_excuse(&member->coverage, excuse);
    if (!is_alone)
        member->settle_ns = 0;
}
