#include "capture/probe/answer.h"

#include <fcntl.h>

#include "base/file.h"
#include "capture/probe/library.h"
#include "capture/probe/settle.h"

/* A traced program would show the library: in strace's output, or among a debugger's files. */
static void answer_handover(const struct question *question, struct member *member)
{
    const struct probing *probing = member->attachment.probing;
    struct task_status status;
    AUTO_ERROR struct error *error = procfs_status((pid_t)question->request.tid, &status);
    bool is_exec = question->asked.question == PRELOAD_WILL_EXEC;
    if (is_exec)
        member->execs_in_thread = question->request.tid != question->request.pid;

    /* A spawned program loads what the keeper holds then, which the keeper's user could swap. */
    bool outranks_keeper =
        !error && status.has_capabilities && status.user && status.user != probing->own_status.user;
    bool may_spawn = !probing->target->threads_only && !outranks_keeper;
    bool hands_over =
        !error && !question->held && (is_exec || may_spawn) && !member_is_traced(member, &status);
    pid_t keeper =
        hands_over ? library_keeper_for(probing->target->library, status.user, status.group) : 0;
    question_reply(probing, question, hands_over ? PRELOAD_MAY_HAND_OVER : 0, keeper);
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

/* Its other threads have run on while it had the next program's probes, or none. */
static void note_failed_exec(const struct member *member)
{
    struct probing *probing = member->attachment.probing;
    AUTO_VECTOR pid_vector tids = {0};
    procfs_list_threads(member->attachment.pid, &tids);
    if (tids.count < 2)
        return;
    probing->gaps++;
    warnings_add(probing->warnings, "a process had no probes for a moment around an exec that "
                                    "failed, so calls of its other threads may be missing");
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
    if (kind == PRELOAD_EXEC_FAILED)
        note_failed_exec(member);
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
    if (!question_reply(member->attachment.probing, question, bits, 0) || !has_all ||
        facts & PRELOAD_HAS_RUN_ON || (is_alone && !was_spawned))
        return;
    coverage_excuse(&member->coverage, excuse);
    if (!is_alone)
        member->settle_ns = 0;
}
