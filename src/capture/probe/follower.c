#include "capture/probe/follower.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "capture/probe/execs.h"
#include "capture/probe/gates.h"
#include "capture/probe/holds.h"
#include "capture/probe/roster.h"
#include "capture/probe/suspension.h"

enum {
    WORKERS = 8,                /* they mostly wait for the kernel */
    FORESIGHT_DESCRIPTORS = 16, /* to look into an exec, with room for the workers */
};

struct follower {
    struct source_context context;
    struct probed_files files;
    struct holds holds;
    struct suspension suspension;
    struct roster roster;
    int signal_fd;
    uint64_t unheld; /* how often a thread could not be held */
    bool has_let_go;
};

static void plan_gates(const void *context, struct object *object, struct probe_plan *plan)
{
    gates_plan(context, object, plan);
}

static struct error *watch(int epoll_fd, int fd)
{
    if (fd < 0 || epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}))
        return error_errno(errno, "cannot wait for the target's threads");
    return NULL;
}

static void hold(struct follower *follower, struct task_id task, enum hold_until until)
{
    struct error *error = suspension_put_off(&follower->suspension)
                              ? holds_add(&follower->holds, task, until)
                              : error_new("hotwick was being suspended, and did not hold a thread");
    if (error && error->code == ESRCH)
        error_free(TAKE(error));
    follower->unheld += error != NULL;
    warnings_add_error(follower->files.warnings,
                       error_advise(error, "the first calls in its new code or children may be "
                                           "missing"));
}

static void warn_of_privilege(struct follower *follower, const char *program)
{
    follower->has_let_go = true;
    warnings_add(follower->files.warnings,
                 "%s is set-uid, set-gid or has file capabilities, so it was not followed",
                 program);
}

/* Under an unprivileged tracer, a program does not get its privilege. */
static void hold_command(struct follower *follower, pid_t pid)
{
    follower->holds.command = pid;
    AUTO_FREE char *program = exec_privileged_command(pid, follower->context.target->command);
    if (program)
        warn_of_privilege(follower, program);
    else
        hold(follower, (struct task_id){pid, pid}, HOLD_LATER);
}

struct error *follower_open(const struct source_context *context, struct probe_planner planner,
                            bool allows_missing, struct follower **follower)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    struct follower *opened = *follower = xmalloc(sizeof(*opened));
    *opened = (struct follower){
        .context = *context,
        .files = {.pool = pool_new(WORKERS),
                  .profile = context->collector->profile,
                  .warnings = context->collector->warnings,
                  .allows_missing = allows_missing},
        .roster = {.programs = context->programs,
                   .processes = &context->collector->processes,
                   .files = &opened->files,
                   .born = &opened->holds.born},
        .signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
    };
    vector_push(&opened->files.planners, planner);
    vector_push(&opened->files.planners, (struct probe_planner){plan_gates, context->target});
    roster_init(&opened->roster);
    TRY(watch(context->epoll_fd, opened->signal_fd));
    TRY(watch(context->epoll_fd, pool_event_fd(opened->files.pool)));

    if (context->target->kind == TARGET_COMMAND)
        hold_command(opened, context->target->ids.items[0]);
    return NULL;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    __atomic_store_n(&follower->context.programs->shared->nobody_waits, true, __ATOMIC_SEQ_CST);
    holds_deinit(&follower->holds);
    suspension_update(&follower->suspension, false);
    pool_free(follower->files.pool);
    roster_deinit(&follower->roster);
    probed_files_deinit(&follower->files);
    file_close(&follower->signal_fd);
    free(follower);
}

/* Root follows the machine or a cgroup through any exec, and gains nothing by one itself. */
static bool minds_privilege(const struct follower *follower, pid_t tid)
{
    if (follower->context.programs->broker)
        return true;
    if (target_is_wide(follower->context.target))
        return false;
    struct task_status status;
    AUTO_ERROR struct error *gone = procfs_status(tid, &status);
    return !gone && status.user;
}

void follower_on_gate(struct follower *follower, struct task_id task, uint64_t gate)
{
    if (gate == GATE_LOADED) {
        if (!roster_settle(&follower->roster, task.pid))
            hold(follower, task, HOLD_NOW);
    } else if (gate == GATE_SPAWN) {
        hold(follower, task, HOLD_LATER);
    } else {
        hold(follower, task, HOLD_NOW);
        holds_mark(&follower->holds, task.tid, gate);
    }
}

/* Returns whether the thread must make its exec with no probes and no tracer. */
static bool must_leave(struct follower *follower, const struct hold *held)
{
    if (!minds_privilege(follower, held->task.tid))
        return false;
    AUTO_ERROR struct error *shortage = descriptors_require(FORESIGHT_DESCRIPTORS);
    if (shortage || held->exec_gate == GATE_OTHER_EXEC)
        return true;
    AUTO_FREE char *program = exec_privileged_program(held->task.tid, held->exec_gate);
    if (program)
        warn_of_privilege(follower, program);
    return program;
}

/* Probes are taken off in a stop, since the kernel first waits for every gate to open. */
static void pass_exec_gate(struct follower *follower, size_t index)
{
    struct hold *held = &follower->holds.list.items[index];
    held->is_leaving = held->is_leaving || must_leave(follower, held);
    if (!held->is_leaving)
        holds_resume(held);
    else if (roster_withdraw(&follower->roster, held->task))
        holds_release(&follower->holds, index);
}

static void release_settled(struct follower *follower, uint64_t time_ns)
{
    for (size_t i = follower->holds.list.count; i-- > 0;) {
        struct hold *held = &follower->holds.list.items[i];
        pid_t pid = held->task.pid;
        if (!held->stopped_ns || held->stopped_ns > time_ns)
            continue;

        if (held->exec_gate) {
            pass_exec_gate(follower, i);
            continue;
        }

        if (held->has_new_leader)
            roster_start_over(&follower->roster, pid);
        held->has_new_leader = false;
        if (roster_settle(&follower->roster, pid))
            holds_release(&follower->holds, i);
    }
}

/* A child's fork record can come before the stop that says whether it is held. */
static bool may_be_held(const struct follower *follower, pid_t pid)
{
    const struct process *process = table_get_pointer(&follower->roster.processes->by_pid, pid);
    if (!process || table_get(&follower->roster.attachments, pid) ||
        table_get(&follower->holds.born, pid))
        return false;
    vector_for_each (held, &follower->holds.list) {
        if (held->task.pid == process->parent)
            return true;
    }
    return false;
}

static bool is_awaited(const struct follower *follower)
{
    vector_for_each (held, &follower->holds.list) {
        if (held->stopped_ns && !roster_is_working_on(&follower->roster, held->task.pid))
            return true;
    }
    return false;
}

struct error *follower_step(struct follower *follower, uint64_t time_ns, struct source_state *state)
{
    for (struct signalfd_siginfo info; read(follower->signal_fd, &info, sizeof(info)) > 0;)
        continue;
    pool_collect(follower->files.pool);
    holds_update(&follower->holds);
    release_settled(follower, time_ns);

    AUTO_VECTOR pid_vector pids = {0};
    table_for_each (entry, &follower->roster.unsettled)
        vector_push(&pids, (pid_t)entry->key);
    vector_for_each (pid, &pids) {
        if (!may_be_held(follower, *pid))
            roster_settle(&follower->roster, *pid);
    }
    roster_tidy(&follower->roster);
    suspension_update(&follower->suspension, follower->holds.list.count);

    uint64_t missed_gates = follower->context.programs->shared->missed_gates;
    if (missed_gates)
        warnings_add(
            follower->files.warnings,
            "hotwick was too slow to hold a thread, so the first calls in some new code or "
            "child may be missing");
    state->lost +=
        missed_gates + follower->unheld + follower->roster.missed + follower->files.missed;
    state->is_awaited |= is_awaited(follower);
    state->is_attaching |= follower->roster.unsettled.count > 0;
    return TAKE(follower->files.failure);
}

bool follower_has_let_go(const struct follower *follower)
{
    return follower->has_let_go || follower->roster.has_spared;
}

bool follower_has_plan(const struct follower *follower, bool (*test)(const struct probe_plan *plan))
{
    table_for_each (entry, &follower->files.by_module) {
        const struct probed_file *file = entry->pointer;
        if (file->is_ready && test(&file->plan))
            return true;
    }
    return false;
}
