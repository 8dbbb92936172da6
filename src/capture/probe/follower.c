#include "capture/probe/follower.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/probe/attachment.h"
#include "capture/probe/execs.h"
#include "capture/probe/gates.h"
#include "capture/probe/holds.h"

/* They mostly wait for the kernel. */
enum {
    WORKERS = 8
};

/* How long a process that may be on its way to an exec is left without probes. */
#define PAUSE_NS (200 * NS_PER_MS)

struct follower {
    struct follower_options options;
    struct process_listener listener;
    struct probed_files files;
    struct holds holds;
    struct uprobe_closer *closer;
    int signal_fd;
    uint64_t missed;

    struct table attachments; /* by pid */
    struct table unsettled;   /* the pids that may lack probes */
    struct table pauses;      /* pid → the time before which it gets no probes */
    struct table leavers;     /* pid → the thread for whose exec its probes were taken off */
    bool has_let_go;
    VECTOR(struct attachment *) retired;
};

static void retire(struct follower *follower, pid_t pid)
{
    struct attachment *attachment = table_get_pointer(&follower->attachments, pid);
    if (attachment)
        vector_push(&follower->retired, attachment);
    table_remove(&follower->attachments, pid);
}

/* For a process that has had no probes so far, or none since it tried an exec. */
static void note_gap(struct follower *follower, const struct process *process)
{
    bool had_left = table_get(&follower->leavers, process->pid);
    /* Its parent made it with a system call of its own, which passes no gate. */
    bool is_late = process->was_forked && !table_get(&follower->holds.born, process->pid);
    table_remove(&follower->leavers, process->pid);
    table_remove(&follower->holds.born, process->pid);

    follower->missed += had_left || is_late;
    if (had_left)
        warnings_add(follower->options.warnings,
                     "'%s' had no probes for a moment around an exec, so calls may be missing",
                     process->name);
    else if (is_late)
        warnings_add(
            follower->options.warnings,
            "a child of '%s' ran before it had its probes, so its first calls may be missing",
            process->name);
}

static void on_process(void *context, struct process *process, enum process_event event,
                       uint64_t time_ns)
{
    struct follower *follower = context;
    struct attachment *attachment = table_get_pointer(&follower->attachments, process->pid);
    if (process->pid == getpid())
        return;

    if (event == PROCESS_ENDED && table_get(&follower->pauses, process->pid))
        note_gap(follower, process);

    /* A child that nobody holds may be past the gate of its exec by the time that it has gates. */
    if (event != PROCESS_MAPPED)
        table_remove(&follower->pauses, process->pid);
    else if (follower->options.programs->broker && process->was_forked && !attachment &&
             !table_get(&follower->unsettled, process->pid))
        table_set(&follower->pauses, process->pid, time_ns + PAUSE_NS);

    if (event == PROCESS_ENDED) {
        table_remove(&follower->leavers, process->pid);
        retire(follower, process->pid);
        table_remove(&follower->unsettled, process->pid);
        return;
    }
    if (event == PROCESS_REPLACED && attachment)
        table_deinit(&attachment->seen);
    table_set(&follower->unsettled, process->pid, true);
}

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
    struct error *error = holds_add(&follower->holds, task, until);
    if (error && error->code == ESRCH)
        error_free(TAKE(error));
    follower->missed += error != NULL;
    warnings_add_error(follower->options.warnings,
                       error_advise(error, "the first calls in its new code or children may be "
                                           "missing"));
}

static void warn_of_privilege(struct follower *follower, const char *program)
{
    follower->has_let_go = true;
    warnings_add(follower->options.warnings,
                 "%s is set-uid, set-gid or has file capabilities, so it was not followed",
                 program);
}

/* Under an unprivileged tracer, a program does not get its privilege. */
static void hold_command(struct follower *follower, pid_t pid)
{
    follower->holds.command = pid;
    AUTO_FREE char *program =
        exec_privileged_command(pid, profile_property(follower->options.profile, PROFILE_COMMAND));
    if (program)
        warn_of_privilege(follower, program);
    else
        hold(follower, (struct task_id){pid, pid}, HOLD_LATER);
}

struct error *follower_open(const struct follower_options *options, struct follower **follower)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    struct follower *opened = *follower = xmalloc(sizeof(*opened));
    *opened = (struct follower){
        .options = *options,
        .listener = {.context = opened, .on_event = on_process},
        .files = {.pool = pool_new(WORKERS),
                  .profile = options->profile,
                  .warnings = options->warnings,
                  .allows_missing = options->allows_missing},
        .closer = uprobe_closer_new(),
        .signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
    };
    vector_push(&opened->files.planners, options->planner);
    vector_push(&opened->files.planners, (struct probe_planner){plan_gates, options->target});
    processes_listen(options->processes, &opened->listener);
    TRY(watch(options->epoll_fd, opened->signal_fd));
    TRY(watch(options->epoll_fd, pool_event_fd(opened->files.pool)));

    if (options->target->kind == TARGET_COMMAND)
        hold_command(opened, options->target->ids.items[0]);
    return NULL;
}

static void free_retired(struct follower *follower)
{
    size_t kept = 0;
    vector_for_each (attachment, &follower->retired) {
        if ((*attachment)->is_running)
            follower->retired.items[kept++] = *attachment;
        else
            attachment_free(*attachment, follower->closer);
    }
    follower->retired.count = kept;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    __atomic_store_n(&follower->options.programs->shared->nobody_waits, true, __ATOMIC_SEQ_CST);
    processes_stop_listening(follower->options.processes, &follower->listener);
    holds_deinit(&follower->holds);
    pool_free(follower->files.pool);

    table_for_each (entry, &follower->attachments)
        vector_push(&follower->retired, entry->pointer);
    free_retired(follower);
    uprobe_closer_free(follower->closer);

    vector_deinit(&follower->retired);
    table_deinit(&follower->attachments);
    table_deinit(&follower->unsettled);
    table_deinit(&follower->pauses);
    table_deinit(&follower->leavers);
    probed_files_deinit(&follower->files);
    file_close(&follower->signal_fd);
    free(follower);
}

static struct attachment *add_attachment(struct follower *follower, const struct process *process)
{
    struct uprobe_request request = uprobe_request_for(follower->options.programs, process->pid);
    note_gap(follower, process);
    struct attachment *attachment = attachment_new(&follower->files, &request);
    table_set_pointer(&follower->attachments, process->pid, attachment);
    return attachment;
}

static bool is_paused(struct follower *follower, pid_t pid)
{
    uint64_t end_ns = table_get(&follower->pauses, pid);
    pid_t tid = (pid_t)table_get(&follower->leavers, pid) ?: pid;
    if (end_ns && !table_get(&follower->holds.born, pid) &&
        (clock_now_ns() < end_ns || exec_is_under_way(tid)))
        return true;
    table_remove(&follower->pauses, pid);
    return false;
}

/* Does what can be done now, and returns whether the process has all the probes that are due. */
static bool settle(struct follower *follower, pid_t pid)
{
    if (!table_get(&follower->unsettled, pid) || is_paused(follower, pid))
        return true;

    const struct process *process = table_get_pointer(&follower->options.processes->by_pid, pid);
    if (process) {
        struct attachment *attachment =
            table_get_pointer(&follower->attachments, pid) ?: add_attachment(follower, process);
        if (!attachment_update(attachment, &process->mappings))
            return false;
    }
    table_remove(&follower->unsettled, pid);
    return true;
}

/* Root follows the machine or a cgroup through any exec, and gains nothing by one itself. */
static bool minds_privilege(const struct follower *follower, pid_t tid)
{
    enum target_kind kind = follower->options.target->kind;
    if (follower->options.programs->broker)
        return true;
    if (kind == TARGET_MACHINE || kind == TARGET_CGROUP)
        return false;
    struct task_status status;
    AUTO_ERROR struct error *gone = procfs_status(tid, &status);
    return !gone && status.user;
}

void follower_on_gate(struct follower *follower, struct task_id task, uint64_t gate)
{
    if (gate == GATE_LOADED) {
        if (!settle(follower, task.pid))
            hold(follower, task, HOLD_NOW);
    } else if (gate == GATE_SPAWN || !minds_privilege(follower, task.tid)) {
        hold(follower, task, HOLD_LATER);
    } else {
        hold(follower, task, HOLD_NOW);
        holds_mark(&follower->holds, task.tid, gate);
    }
}

/* Returns whether the thread must make its exec with no probes and no tracer. */
static bool must_leave(struct follower *follower, const struct hold *held)
{
    if (held->exec_gate == GATE_OTHER_EXEC)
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
    struct task_id task = held->task;
    held->is_leaving = held->is_leaving || must_leave(follower, held);
    if (!held->is_leaving) {
        holds_resume(held);
        return;
    }

    struct attachment *attachment = table_get_pointer(&follower->attachments, task.pid);
    if (attachment && !attachment_withdraw(attachment))
        return;
    retire(follower, task.pid);

    /* If the exec fails, the process gets its probes again after the pause. */
    table_set(&follower->leavers, task.pid, task.tid);
    table_set(&follower->pauses, task.pid, clock_now_ns() + PAUSE_NS);
    table_set(&follower->unsettled, task.pid, true);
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

        /* The probes were tied to the thread that is gone. */
        if (held->has_new_leader) {
            held->has_new_leader = false;
            retire(follower, pid);
            table_set(&follower->holds.born, pid, true);
            table_set(&follower->unsettled, pid, true);
        }
        if (settle(follower, pid))
            holds_release(&follower->holds, i);
    }
}

/* A child's fork record can come before the stop that says whether it is held. */
static bool may_be_held(const struct follower *follower, pid_t pid)
{
    const struct process *process = table_get_pointer(&follower->options.processes->by_pid, pid);
    if (!process || table_get(&follower->attachments, pid) || table_get(&follower->holds.born, pid))
        return false;
    vector_for_each (held, &follower->holds.list) {
        if (held->task.pid == process->parent)
            return true;
    }
    return false;
}

struct error *follower_step(struct follower *follower, uint64_t time_ns)
{
    for (struct signalfd_siginfo info; read(follower->signal_fd, &info, sizeof(info)) > 0;)
        continue;
    pool_collect(follower->files.pool);
    holds_update(&follower->holds);
    release_settled(follower, time_ns);

    AUTO_VECTOR pid_vector pids = {0};
    table_for_each (entry, &follower->unsettled)
        vector_push(&pids, (pid_t)entry->key);
    vector_for_each (pid, &pids) {
        if (!may_be_held(follower, *pid))
            settle(follower, *pid);
    }
    free_retired(follower);

    if (follower->options.programs->shared->missed_gates)
        warnings_add(
            follower->options.warnings,
            "hotwick was too slow to hold a thread, so the first calls in some new code or "
            "child may be missing");
    return TAKE(follower->files.failure);
}

bool follower_is_awaited(const struct follower *follower)
{
    vector_for_each (held, &follower->holds.list) {
        const struct attachment *attachment =
            table_get_pointer(&follower->attachments, held->task.pid);
        if (held->stopped_ns && !(attachment && attachment->is_running))
            return true;
    }
    return false;
}

bool follower_is_busy(const struct follower *follower)
{
    return follower->unsettled.count;
}

uint64_t follower_missed(const struct follower *follower)
{
    return follower->missed + follower->options.programs->shared->missed_gates;
}

bool follower_has_let_go(const struct follower *follower)
{
    return follower->has_let_go;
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
