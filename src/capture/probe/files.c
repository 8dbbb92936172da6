#include "capture/probe/files.h"

#include <errno.h>

#include "base/file.h"

void probed_files_deinit(struct probed_files *files)
{
    table_for_each (entry, &files->by_module) {
        struct probed_file *file = entry->pointer;
        probe_plan_deinit(&file->plan);
        object_release(&file->object);
        file_close(&(int){file->kept_fd});
        free(file);
    }
    table_deinit(&files->by_module);
    vector_deinit(&files->planners);
    error_free(files->failure);
}

static void fail(const struct probed_file *file, const char *symbol, const char *reason)
{
    struct probed_files *files = file->files;
    struct error *error =
        error_new("cannot probe %s in %s: %s", symbol, file->object->path, reason);
    if (files->allows_missing || files->failure)
        warnings_add_error(files->warnings, error);
    else
        files->failure = error_advise(error, "--allow-missing goes on without it");
}

static void refuse(struct probed_file *file, const struct probe *probe, const struct error *error)
{
    if (!probe->outcome) {
        file->files->missed += error->code == EMFILE;
        warnings_add(file->files->warnings,
                     "%s: %s; the first calls in new code or children may be missing",
                     file->object->path, error->message);
        return;
    }

    struct probe_outcome *outcome = &file->plan.outcomes.items[probe->outcome - 1];
    if (outcome->status == PROBE_FAILED)
        return;
    outcome->status = PROBE_FAILED;
    free(outcome->reason);
    outcome->reason = xstrdup(error->message);
    fail(file, outcome->symbol, outcome->reason);
}

void probed_files_report(struct probed_file *file, const int_vector *refused,
                         const struct error *error)
{
    static const char *const names[] = {
        [PROBE_ATTACHED] = "attached", [PROBE_ALIAS] = "alias", [PROBE_FAILED] = "failed"};

    /* The probes are sound, since an earlier process has had them. So the recording goes on. */
    if (error && error->code == EMFILE && file->is_reported) {
        file->files->missed++;
        warnings_add_error(
            file->files->warnings,
            error_errno(EMFILE, "some processes lack their probes in %s", file->object->path));
        return;
    }

    size_t count = refused->count ?: file->plan.probes.count;
    for (size_t i = 0; error && i < count; i++)
        refuse(file, &file->plan.probes.items[refused->count ? (size_t)refused->items[i] : i],
               error);

    if (file->is_reported)
        return;
    file->is_reported = true;
    vector_for_each (outcome, &file->plan.outcomes)
        profile_add_probe(file->files->profile, file->object->path, outcome->symbol,
                          names[outcome->status], outcome->reason);
}

static void make_plan(struct job *job)
{
    struct probed_file *file = (struct probed_file *)job;
    vector_for_each (planner, &file->files->planners)
        planner->plan(planner->context, file->object, &file->plan);
}

static void take_plan(struct job *job)
{
    struct probed_file *file = (struct probed_file *)job;
    vector_for_each (outcome, &file->plan.outcomes) {
        if (outcome->status == PROBE_FAILED)
            fail(file, outcome->symbol, outcome->reason);
    }
    if (!file->plan.probes.count) {
        probed_files_report(file, &(int_vector){0}, NULL);
        object_release(&file->object);
    }
    file->is_ready = true;
}

struct probed_file *probed_files_get(struct probed_files *files, struct module *module)
{
    struct probed_file *file = table_get_pointer(&files->by_module, module->code_base);
    if (file)
        return file;

    file = xmalloc(sizeof(*file));
    *file = (struct probed_file){.job = {.run = make_plan, .finish = take_plan},
                                 .files = files,
                                 .kept_fd = -1,
                                 .object = object_retain(module->object)};
    table_set_pointer(&files->by_module, module->code_base, file);
    pool_submit(files->pool, &file->job);
    return file;
}
