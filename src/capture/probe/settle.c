#include "capture/probe/settle.h"

#include <errno.h>
#include <limits.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "bpf/abi.h"
#include "capture/probe/execs.h"
#include "capture/probe/library.h"
#include "capture/probe/scan.h"
#include "process/locate.h"

#define REWRITTEN                                                                                  \
    "%s was overwritten while it had probes, so it had none from then on; have it removed before " \
    "it is written"

struct mapped_code {
    struct probed_file *file;
    const struct mapping_record *record;
    bool is_wrapped;
};

typedef VECTOR(struct mapped_code) code_list;

void member_withdraw(struct member *member)
{
    coverage_on_withdrawal(&member->coverage);
    attachment_withdraw(&member->attachment);
}

bool member_is_traced(const struct member *member, const struct task_status *status)
{
    return status->tracer && status->tracer != member->attachment.probing->own_status.tracer;
}

bool member_wraps(const struct member *member, const struct probed_file *file)
{
    const struct library *library = member->attachment.probing->target->library;
    return member->has_library && library->options.wraps_allocators && file->plan.can_be_wrapped &&
           !member->probes_wrapped;
}

/* Takes the reason, which is shown if the process goes on to run code that needs probes. */
static bool leave_out(struct member *member, char *reason)
{
    free(member->refusal);
    member->refusal = reason;
    return false;
}

static void note_gap(const struct member *member, const char *reason)
{
    struct probing *probing = member->attachment.probing;
    probing->gaps++;
    warnings_add(probing->warnings, "%s", reason);
}

/* The same for a process that its present probes would harm, as it runs on. */
static bool let_go(struct member *member, char *reason)
{
    member->attachment.probing->has_let_go = true;
    if (member->coverage.attached.count)
        note_gap(member, reason);
    member_withdraw(member);
    return leave_out(member, reason);
}

static bool let_go_of_translator(struct member *member, const char *translator)
{
    char *reason = xformat("a probe would crash a program under %s, so such a process was not "
                           "followed; run it without %s",
                           translator, translator);
    warnings_add(member->attachment.probing->warnings, "%s", reason);
    return let_go(member, reason);
}

static void drop_stale_probes(struct member *member, pid_t tid, const struct probed_file *file)
{
    AUTO_FREE char *reason = xformat(REWRITTEN, file->path);
    note_gap(member, reason);
    member_withdraw(member);
    table_deinit(&member->files);

    AUTO_SCAN scan_list mappings = {0};
    error_free(scan_read(tid, &mappings)); /* then it is gone */
    vector_for_each (mapping, &mappings) {
        if ((!mapping->is_data || mapping->is_private_and_read_only) &&
            locate_is_same_inode(mapping, file->kept_fd))
            repair_rewritten(tid, &file->plan, file->kept_fd, mapping);
    }
}

/*
 * A debugger would show a probe's breakpoint, and the kernel would swallow its own at that place.
 * strace reads no code. It would show only the system call that ends a return probe.
 */
static bool admits(struct member *member, pid_t tid, bool is_still)
{
    struct attachment *attachment = &member->attachment;
    if (attachment->since_ns && attachment->start_time != procfs_start_time(attachment->pid)) {
        coverage_on_withdrawal(&member->coverage);
        attachment_abandon(attachment);
    }

    struct task_status status;
    struct task_status tracer = {0};
    AUTO_ERROR struct error *error = procfs_status(tid, &status);
    if (error && !procfs_means_gone(error))
        return leave_out(member, xformat("some processes lack their probes: %s", error->message));
    if (error)
        return false;
    const struct probed_file *rewritten = attachment_find_rewritten(attachment);
    if (rewritten)
        drop_stale_probes(member, tid, rewritten);
    if (member->is_unrepairable)
        return let_go(member, xformat("'%s' was not followed to its end", status.name));
    if (status.tracer)
        error_free(procfs_status(status.tracer, &tracer));
    /* That is the broker, which has just taken its probes out. */
    if (member_is_traced(member, &status) && !strcmp(tracer.name, "hotwick"))
        return let_go(member, xstrdup(ATTACHMENT_OUT_OF_REACH));
    if (member_is_traced(member, &status) && strcmp(tracer.name, "strace") != 0)
        return let_go(member, xformat("a debugger would see the probes in a process that it runs, "
                                      "so those under '%s' were not followed",
                                      tracer.name));

    /* Probes on exits can stay when strace has left, unless it had to do without some. */
    if (status.tracer ? !attachment->avoids_return_probes
                      : attachment->avoids_return_probes && member->refusal) {
        if (!is_still && member->coverage.attached.count)
            note_gap(member, "a process had no probes for a while as strace came or left, so some "
                             "of its calls are missing");
        member_withdraw(member);
        table_deinit(&member->files);
        attachment->avoids_return_probes = status.tracer;
    }
    free(TAKE(member->refusal));
    return true;
}

static struct error *find_file(struct member *member, pid_t tid,
                               const struct mapping_record *record, struct probed_file **file)
{
    uint64_t key = record->start ^ record->inode * BPF_HASH;
    *file = table_get_pointer(&member->files, key);
    if (!*file)
        TRY(probed_files_find(&member->attachment.probing->files, record, tid,
                              member->attachment.avoids_return_probes, file));
    if (*file)
        table_set_pointer(&member->files, key, *file);
    return NULL;
}

static bool is_listed(const scan_list *mappings, const struct mapping_record *code,
                      const uint64_t *wrapped)
{
    vector_for_each (mapping, mappings) {
        bool is_same_file = mapping->inode == code->inode && mapping->device == code->device;
        for (size_t i = 0; is_same_file && i < PRELOAD_MAX_WRAPPED_FILES; i++) {
            if (wrapped[i] >= mapping->start && wrapped[i] < mapping->end)
                return true;
        }
    }
    return false;
}

static struct error *note_moved_code(struct member *member, pid_t tid, const scan_list *mappings,
                                     size_t index)
{
    struct probing *probing = member->attachment.probing;
    struct probed_file *file;
    TRY(find_file(member, tid, &mappings->items[index - 1], &file));
    if (!file || member->has_moved_code || !scan_holds_moved_probe(mappings, index, file))
        return NULL;

    member->has_moved_code = true;
    probing->gaps++;
    probed_files_note_mapped(&probing->files, file);
    warnings_add(probing->warnings, SETTLE_MOVED_CODE, file->path);
    return NULL;
}

static struct error *list_code(struct member *member, const struct settling *settling,
                               scan_list *mappings, code_list *code)
{
    TRY(scan_read(settling->tid, mappings));
    for (size_t i = 0; i < mappings->count; i++) {
        struct mapped_code entry = {.record = &mappings->items[i]};
        if (scan_may_be_moved_code(mappings, i))
            TRY(note_moved_code(member, settling->tid, mappings, i));
        if (entry.record->is_data || !entry.record->inode || library_is_at(entry.record->path))
            continue;

        TRY(find_file(member, settling->tid, entry.record, &entry.file));
        if (!entry.file)
            continue;
        entry.is_wrapped = entry.file->plan.outcomes.count &&
                           (settling->wrapped ? is_listed(mappings, entry.record, settling->wrapped)
                                              : member_wraps(member, entry.file));
        vector_push(code, entry);
    }
    return NULL;
}

static bool note_result(struct member *member, const struct probed_file *file,
                        enum attach_result result)
{
    if (result == ATTACH_DONE)
        coverage_on_attach(&member->coverage, file);
    if (result == ATTACH_MAPS_AS_DATA)
        leave_out(member, xformat("a process that had mapped %s as data would have read "
                                  "breakpoints there, so it had no probes in that file meanwhile",
                                  file->path));
    if (result == ATTACH_REWRITTEN)
        leave_out(member, xformat(REWRITTEN, file->path));
    if (result == ATTACH_SHOWS_RETURN)
        leave_out(member, xformat("strace would show the probes in %s, so a process that it runs "
                                  "had none there",
                                  file->path));
    return result == ATTACH_DONE;
}

static bool attach_code(struct member *member, struct settling *settling, const code_list *code)
{
    struct probed_files *files = &member->attachment.probing->files;
    bool has_all = true;
    vector_for_each (entry, code) {
        struct probed_file *file = entry->file;
        probed_files_note_mapped(files, file);
        if (entry->is_wrapped && !member->probes_wrapped) {
            probed_files_note_wrapped(files, file);
        } else if (file->plan.probes.count) {
            has_all &= note_result(member, file,
                                   attachment_add_mapped(&member->attachment, settling->tid, file,
                                                         entry->record, settling->is_still));
            settling->may_call_wrapped |= file->plan.may_call_wrapped;
        }
    }
    return has_all;
}

bool member_settle(struct member *member, struct settling *settling)
{
    if (!admits(member, settling->tid, settling->is_still))
        return false;

    AUTO_SCAN scan_list mappings = {0};
    AUTO_VECTOR code_list code = {0};
    AUTO_ERROR struct error *error = list_code(member, settling, &mappings, &code);
    if (error && error->code == EACCES)
        return leave_out(member, xstrdup(ATTACHMENT_OUT_OF_REACH));
    if (error)
        return !procfs_means_gone(error) &&
               leave_out(member, xformat("some processes lack their probes: %s", error->message));

    /* Only a process that asks can be told to stop counting. */
    vector_for_each (entry, &code) {
        if (entry->file->translator)
            return let_go_of_translator(member, entry->file->translator);
        if (settling->wrapped &&
            (entry->file->plan.calls_unwrapped ||
             (entry->is_wrapped && coverage_has_probes(&member->coverage, entry->file))))
            member->probes_wrapped = true;
    }
    return attach_code(member, settling, &code);
}

static struct probed_file *open_file(struct member *member, pid_t tid, const char *path, int *fd)
{
    AUTO_ERROR struct error *error = file_open_regular(-1, path, fd);
    return error ? NULL
                 : probed_files_open(&member->attachment.probing->files, *fd, tid,
                                     member->attachment.avoids_return_probes);
}

static bool attach_paths(struct member *member, const struct settling *settling,
                         const struct intern *paths)
{
    bool has_all = true;
    for (uint32_t i = 0; i < intern_count(paths); i++) {
        AUTO_CLOSE int fd = -1;
        struct probed_file *file = open_file(member, getpid(), intern_string(paths, i), &fd);
        if (file && file->plan.probes.count)
            has_all &= note_result(
                member, file,
                attachment_add(&member->attachment, settling->tid, file, fd, settling->is_still));
    }
    return has_all;
}

/* Through the broker, a process that gains privilege with probes in it is held; see exec_guard.h.
 */
static bool let_go_of_privileged(struct member *member, int fd)
{
    char path[PATH_MAX] = "";
    if (readlink(descriptor_path(fd).text, path, sizeof(path) - 1) < 0)
        *path = '\0';
    member_withdraw(member);
    member->attachment.probing->has_let_go = true;
    warnings_add(member->attachment.probing->warnings,
                 "%s is set-uid, set-gid or has file capabilities, so it was not followed", path);
    return false;
}

bool member_foresee(struct member *member, struct settling *settling, int fd)
{
    if (fd >= 0 && exec_brings_privilege(settling->tid, fd))
        return let_go_of_privileged(member, fd);
    if (!admits(member, settling->tid, settling->is_still) ||
        settling->tid != member->attachment.pid)
        return false;

    AUTO_CLOSE int program_fd = -1;
    struct probed_file *program =
        fd < 0 ? NULL : open_file(member, settling->tid, descriptor_path(fd).text, &program_fd);
    if (program && program->translator)
        return let_go_of_translator(member, program->translator);

    bool has_all = true;
    if (program && program->plan.probes.count)
        has_all = note_result(member, program,
                              attachment_add(&member->attachment, settling->tid, program,
                                             program_fd, settling->is_still));
    AUTO_INTERN struct intern libraries = {0};
    if (program)
        exec_list_libraries(program_fd, program->path, &libraries);
    has_all &= attach_paths(member, settling, &libraries);
    return attach_paths(member, settling, &member->attachment.probing->expected_paths) && has_all;
}
