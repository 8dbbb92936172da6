/* The reader's side: it turns the kernel's records into news for the dispatcher. */
#include "capture/probe/follower.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/engine/priority.h"
#include "capture/kernel/access.h"
#include "capture/kernel/uprobe_links.h"
#include "capture/probe/dispatcher.h"
#include "capture/probe/library.h"
#include "capture/probe/settle.h"

enum {
    PRIMER_BYTES = 4096
};

/* What the dispatcher has been told of the program that a process runs. */
struct told {
    struct table modules; /* by code_base */
    bool has_library;
    bool expects_library;
};

struct follower {
    struct probing probing;
    struct collector *collector;
    struct dispatcher *dispatcher;
    struct process_listener listener;
    struct table told; /* by a process's serial */
    const struct module *library_module;
    int_vector marker_fds;
    int done_fd;
    bool has_started;
    bool has_posted;
    uint64_t lost; /* as of the last step */
};

static void post(struct follower *follower, const struct member_news *news)
{
    dispatcher_post(follower->dispatcher, news);
    follower->has_posted = true;
}

/* The kernel ties probes to the memory of a process's first thread, and accepts them without it. */
static void note_lost_leader(struct follower *follower, const struct process *process)
{
    struct task_status leader;
    AUTO_ERROR struct error *gone = procfs_status(process->pid, &leader);
    if (gone || !leader.is_dead)
        return;
    AUTO_VECTOR pid_vector tids = {0};
    procfs_list_threads(process->pid, &tids);
    if (tids.count < 2)
        return;

    follower->probing.gaps++;
    warnings_add(
        follower->probing.warnings,
        "the main thread of '%s' has ended, so the kernel gives it no probes; have hotwick "
        "start it, with -- COMMAND",
        process->name);
}

static void note_unreadable(struct follower *follower, const struct module *module)
{
    follower->probing.gaps += module->failure->code == EMFILE;
    warnings_add(follower->probing.warnings, "cannot read %s, so it has no probes: %s",
                 module->path, module->failure->message);
}

static void tell_mappings(struct follower *follower, const struct process *process,
                          struct told *told, struct member_news news)
{
    vector_for_each (mapping, &process->mappings.list)
        told->has_library |= mapping->module && mapping->module == follower->library_module;
    news.kind = NEWS_MAPPED;
    news.is_initial = !follower->has_started;
    news.has_library = told->has_library;
    news.expects_library = told->expects_library || told->has_library;

    vector_for_each (mapping, &process->mappings.list) {
        const struct module *module = mapping->module;
        if (module && module->failure && *module->path == '/' && !library_is_at(module->path))
            note_unreadable(follower, module);
        if (!module || !module->object || !module->object->file.region ||
            table_get(&told->modules, module->code_base))
            continue;
        table_set(&told->modules, module->code_base, true);
        news.object = object_retain(module->object);
        post(follower, &news);
    }
}

static void forget(struct told *told)
{
    table_deinit(&told->modules);
    free(told);
}

/* Under -a, hotwick and its helpers are in the target too. */
static bool is_hotwicks(const struct follower *follower, const struct process *process)
{
    return target_is_wide(follower->probing.target) &&
           (process->pid == getpid() || process->parent == getpid());
}

static void on_process(void *context, struct process *process, enum process_event event,
                       uint64_t time_ns)
{
    struct follower *follower = context;
    if (process->pid == getpid() || is_hotwicks(follower, process))
        return;

    struct member_news news = {.pid = process->pid, .time_ns = time_ns ?: clock_now_ns()};
    memcpy(news.name, process->name, sizeof(news.name));
    struct told *told = table_get_pointer(&follower->told, process->serial);
    if (!told) {
        told = xcalloc(1, sizeof(*told));
        table_set_pointer(&follower->told, process->serial, told);
        news.parent = process->was_forked ? process->parent : 0;
        told->has_library = event == PROCESS_REPLACED && follower->library_module;
        if (!process->was_forked)
            note_lost_leader(follower, process);
    }

    if (event == PROCESS_MAPPED) {
        tell_mappings(follower, process, told, news);
        return;
    }
    news.kind = event == PROCESS_REPLACED ? NEWS_REPLACED : NEWS_ENDED;
    news.expects_library = told->has_library;
    news.has_new_leader = process->has_new_leader;
    post(follower, &news);
    table_deinit(&told->modules);
    *told = (struct told){.expects_library = told->has_library};
    if (event == PROCESS_ENDED) {
        table_remove(&follower->told, process->serial);
        forget(told);
    }
}

/* The library has no path by which to open it once a short process is gone, so it is opened now. */
static const struct module *keep_library_open(struct modules *modules,
                                              const struct library *library)
{
    struct mapping_record record = {.path = library->path, .build_id = library->object->build_id};
    struct module *module =
        modules_find(modules, &record, &(struct file_roots){.tids = {getpid()}, .count = 1});
    module->mapping_count++;
    return module;
}

/* The library's file is this run's own, so its probes need no process. */
static struct error *attach_markers(struct follower *follower, const struct library *library)
{
    follower->collector->preload_frames = library->frames;
    follower->library_module = keep_library_open(&follower->collector->processes.modules, library);

    struct uprobe_request request = uprobe_request_for(follower->probing.programs, 0);
    request.file_fd = library->fd;
    request.probes = &library->plan.probes;
    AUTO_VECTOR int_vector refused = {0};
    return error_wrap(kernel_access_attach_uprobes(&request, &follower->marker_fds, &refused),
                      "cannot probe hotwick's own library");
}

static struct error *open_parts(struct follower *follower, int epoll_fd)
{
    struct probing *probing = &follower->probing;
    struct epoll_event event = {.events = EPOLLIN};
    probing->primer_fd = memfd_create("hotwick-primer", MFD_CLOEXEC);
    follower->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (probing->primer_fd < 0 || follower->done_fd < 0 ||
        ftruncate(probing->primer_fd, PRIMER_BYTES) ||
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, follower->done_fd, &event))
        return error_errno(errno, "cannot prepare for probes");

    TRY(procfs_status(getpid(), &probing->own_status));
    TRY(doorbell_init(&probing->doorbell, probing->programs));
    TRY(dispatcher_start(probing, follower->done_fd, &follower->dispatcher));
    processes_listen(&follower->collector->processes, &follower->listener);
    if (probing->target->kind != TARGET_COMMAND)
        return NULL;

    post(follower, &(struct member_news){NEWS_COMMAND, .pid = probing->target->ids.items[0]});
    return probing->target->library ? attach_markers(follower, probing->target->library) : NULL;
}

struct error *follower_open(const struct source_context *context,
                            const struct follower_options *options, struct follower **follower)
{
    struct warnings *warnings = context->collector->warnings;
    struct follower *opened = *follower = xmalloc(sizeof(*opened));
    *opened = (struct follower){
        .probing = {.target = context->target,
                    .programs = context->programs,
                    .warnings = warnings,
                    .files = {PTHREAD_MUTEX_INITIALIZER, options->planner, warnings,
                              options->allows_missing, uprobe_returns_may_kill()},
                    .guardian = {context->programs, &opened->probing.doorbell,
                                 PTHREAD_MUTEX_INITIALIZER,
                                 context->target->library &&
                                     kernel_access_is_lent(context->programs->access)}},
        .collector = context->collector,
        .listener = {.context = opened, .on_event = on_process},
    };
    for (size_t i = 0; i < options->expected_count; i++)
        intern_add_string(&opened->probing.expected_paths, options->expected_paths[i]);
    return open_parts(opened, context->epoll_fd);
}

/* A thread that outruns the reader waits without sleeping, and must not take the reader's CPU. */
void follower_start(struct follower *follower)
{
    priority_raise_despite_nice();
    follower->has_started = true;
}

static void take_guardians_reports(struct follower *follower)
{
    struct probing *probing = &follower->probing;
    struct repair_table *table = probing->guardian.table;
    for (size_t i = 0; table && i < table->file_count; i++) {
        struct repair_file *file = &table->files[i];
        if (file->moves) {
            probing->gaps += atomic_exchange(&file->moves, 0);
            warnings_add(probing->warnings, SETTLE_MOVED_CODE, file->path);
        }
        pid_t pid = file->failed_pid ? atomic_exchange(&file->failed_pid, 0) : 0;
        if (!pid)
            continue;
        warnings_add(probing->warnings,
                     "pid %d may have read breakpoints in %s, since hotwick may not write to its "
                     "memory; its probes were taken off",
                     pid, file->path);
        if (follower->dispatcher)
            post(follower, &(struct member_news){NEWS_UNREPAIRABLE, .pid = pid});
    }
}

static uint64_t count_lost(const struct follower *follower)
{
    return follower->probing.gaps + follower->probing.files.missed;
}

struct error *follower_step(struct follower *follower, struct source_state *state)
{
    eventfd_read(follower->done_fd, &(eventfd_t){0});
    take_guardians_reports(follower);
    if (follower->has_posted)
        dispatcher_wake(follower->dispatcher);
    follower->has_posted = false;

    state->is_attaching |= dispatcher_is_busy(follower->dispatcher);
    follower->lost = count_lost(follower);
    state->lost += follower->lost;
    return probed_files_report(&follower->probing.files, follower->collector->profile, false);
}

static void stop(struct follower *follower)
{
    if (follower->dispatcher)
        processes_stop_listening(&follower->collector->processes, &follower->listener);
    dispatcher_stop(TAKE(follower->dispatcher), &follower->marker_fds);
}

struct error *follower_finish(struct follower *follower)
{
    stop(follower);
    take_guardians_reports(follower);
    if (follower->probing.programs->shared->waits.missed_repairs)
        warnings_add(
            follower->probing.warnings,
            "a thread mapped a probed file while no CPU was free to clean it, and may have "
            "read breakpoints there");
    follower->collector->profile->totals.lost += count_lost(follower) - follower->lost;
    return probed_files_report(&follower->probing.files, follower->collector->profile, true);
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    stop(follower);
    struct probing *probing = &follower->probing;
    guardian_deinit(&probing->guardian);
    doorbell_deinit(&probing->doorbell);
    probed_files_deinit(&probing->files);
    intern_deinit(&probing->expected_paths);
    file_close(&probing->primer_fd);
    file_close(&follower->done_fd);
    table_for_each (entry, &follower->told)
        forget(entry->pointer);
    table_deinit(&follower->told);
    free(follower);
}

bool follower_has_let_go(const struct follower *follower)
{
    return follower->probing.has_let_go;
}

bool follower_has_plan(struct follower *follower,
                       bool (*test)(const void *context, const struct probe_plan *plan),
                       const void *context)
{
    return probed_files_any(&follower->probing.files, test, context);
}
