#include "capture/probe/roster.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/probe/execs.h"
#include "capture/probe/translators.h"

/* How long a process that may be on its way to an exec is left without probes. */
#define PAUSE_NS (200 * NS_PER_MS)

static void retire(struct roster *roster, pid_t pid)
{
    struct attachment *attachment = table_get_pointer(&roster->attachments, pid);
    if (attachment)
        vector_push(&roster->retired, attachment);
    table_remove(&roster->attachments, pid);
}

/* For a process that has had no probes so far, or none since it tried an exec. */
static void note_gap(struct roster *roster, const struct process *process)
{
    bool had_left = table_get(&roster->leavers, process->pid);
    /* Its parent made it with a system call of its own, which passes no gate. */
    bool is_late = process->was_forked && !table_get(roster->born, process->pid);
    table_remove(&roster->leavers, process->pid);
    table_remove(roster->born, process->pid);

    roster->missed += had_left || is_late;
    if (had_left)
        warnings_add(roster->files->warnings,
                     "'%s' had no probes for a moment around an exec, so calls may be missing",
                     process->name);
    else if (is_late)
        warnings_add(
            roster->files->warnings,
            "a child of '%s' ran before it had its probes, so its first calls may be missing",
            process->name);
}

static void on_process(void *context, struct process *process, enum process_event event,
                       uint64_t time_ns)
{
    struct roster *roster = context;
    struct attachment *attachment = table_get_pointer(&roster->attachments, process->pid);
    if (process->pid == getpid())
        return;

    if (event == PROCESS_ENDED && table_get(&roster->pauses, process->pid))
        note_gap(roster, process);

    /* A child that nobody holds may be past the gate of its exec by the time that it has gates. */
    if (event != PROCESS_MAPPED)
        table_remove(&roster->pauses, process->pid);
    else if (roster->programs->broker && process->was_forked && !attachment &&
             !table_get(&roster->unsettled, process->pid))
        table_set(&roster->pauses, process->pid, time_ns + PAUSE_NS);

    if (event == PROCESS_ENDED) {
        table_remove(&roster->leavers, process->pid);
        retire(roster, process->pid);
        table_remove(&roster->unsettled, process->pid);
        return;
    }
    if (event == PROCESS_REPLACED && attachment)
        table_deinit(&attachment->seen);
    table_set(&roster->unsettled, process->pid, true);
}

void roster_init(struct roster *roster)
{
    roster->closer = uprobe_closer_new();
    roster->listener = (struct process_listener){.context = roster, .on_event = on_process};
    processes_listen(roster->processes, &roster->listener);
}

void roster_tidy(struct roster *roster)
{
    size_t kept = 0;
    vector_for_each (attachment, &roster->retired) {
        if ((*attachment)->is_running)
            roster->retired.items[kept++] = *attachment;
        else
            attachment_free(*attachment, roster->closer);
    }
    roster->retired.count = kept;
}

void roster_deinit(struct roster *roster)
{
    processes_stop_listening(roster->processes, &roster->listener);
    table_for_each (entry, &roster->attachments)
        vector_push(&roster->retired, entry->pointer);
    roster_tidy(roster);
    uprobe_closer_free(roster->closer);

    vector_deinit(&roster->retired);
    table_deinit(&roster->attachments);
    table_deinit(&roster->unsettled);
    table_deinit(&roster->pauses);
    table_deinit(&roster->leavers);
}

/* The kernel ties probes to the memory of a process's first thread, and accepts them without it. */
static void note_lost_leader(struct roster *roster, const struct process *process)
{
    if (process->was_forked)
        return;
    struct task_status leader;
    AUTO_ERROR struct error *gone = procfs_status(process->pid, &leader);
    if (gone || !leader.is_dead)
        return;
    AUTO_VECTOR pid_vector tids = {0};
    procfs_list_threads(process->pid, &tids);
    if (tids.count < 2)
        return;

    roster->missed++;
    warnings_add(
        roster->files->warnings,
        "the main thread of '%s' has ended, so the kernel gives it no probes; have hotwick "
        "start it, with -- COMMAND",
        process->name);
}

static struct attachment *add_attachment(struct roster *roster, const struct process *process)
{
    struct uprobe_request request = uprobe_request_for(roster->programs, process->pid);
    note_gap(roster, process);
    note_lost_leader(roster, process);
    struct attachment *attachment = attachment_new(roster->files, &request);
    table_set_pointer(&roster->attachments, process->pid, attachment);
    return attachment;
}

static bool is_paused(struct roster *roster, pid_t pid)
{
    uint64_t end_ns = table_get(&roster->pauses, pid);
    pid_t tid = (pid_t)table_get(&roster->leavers, pid) ?: pid;
    if (end_ns && !table_get(roster->born, pid) &&
        (clock_now_ns() < end_ns || exec_is_under_way(tid)))
        return true;
    table_remove(&roster->pauses, pid);
    return false;
}

/* Returns whether the process has no probes any more. */
static bool take_off(struct roster *roster, pid_t pid)
{
    struct attachment *attachment = table_get_pointer(&roster->attachments, pid);
    if (attachment && !attachment_withdraw(attachment))
        return false;
    retire(roster, pid);
    return true;
}

static bool update(struct roster *roster, const struct process *process)
{
    const char *translator = translator_among(&process->mappings);
    if (!translator)
        return attachment_update(table_get_pointer(&roster->attachments, process->pid)
                                     ?: add_attachment(roster, process),
                                 &process->mappings);

    roster->has_spared = true;
    warnings_add(roster->files->warnings,
                 "a probe would crash a program under %s, so such a process was not followed; run "
                 "it without %s",
                 translator, translator);
    table_remove(roster->born, process->pid);
    return take_off(roster, process->pid);
}

bool roster_settle(struct roster *roster, pid_t pid)
{
    if (!table_get(&roster->unsettled, pid) || is_paused(roster, pid))
        return true;

    const struct process *process = table_get_pointer(&roster->processes->by_pid, pid);
    if (process && !update(roster, process))
        return false;
    table_remove(&roster->unsettled, pid);
    return true;
}

void roster_start_over(struct roster *roster, pid_t pid)
{
    retire(roster, pid);
    table_set(roster->born, pid, true);
    table_set(&roster->unsettled, pid, true);
}

bool roster_withdraw(struct roster *roster, struct task_id task)
{
    if (!take_off(roster, task.pid))
        return false;

    table_set(&roster->leavers, task.pid, task.tid);
    table_set(&roster->pauses, task.pid, clock_now_ns() + PAUSE_NS);
    table_set(&roster->unsettled, task.pid, true);
    return true;
}

bool roster_is_working_on(const struct roster *roster, pid_t pid)
{
    const struct attachment *attachment = table_get_pointer(&roster->attachments, pid);
    return attachment && attachment->is_running;
}
