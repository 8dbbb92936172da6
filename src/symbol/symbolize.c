#include "symbol/symbolize.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/pool.h"
#include "base/text.h"
#include "symbol/answer.h"
#include "symbol/native_source.h"
#include "symbol/object_finder.h"

enum {
    MAX_FILES_FOR_GAPS = 256 /* a small recording could name one large file over and over */
};

/* The frames of one object, or of the kernel. */
struct task {
    struct job job;
    struct run *run;
    struct wanted_object wanted;
    VECTOR(struct segment) segments;
    struct name_source *source;
    struct name_batch batch;
    struct error *failure;
    size_t frames;
    size_t unnamed;
};

struct run {
    struct profile *profile;
    struct object_finder finder;
    struct symbolize_counts *counts;
    VECTOR(struct task) tasks; /* by object */
    struct task kernel;
};

static void task_deinit(struct task *task)
{
    if (task->source)
        task->source->free(task->source);
    task->source = NULL;
    vector_deinit(&task->segments);
    vector_deinit(&task->batch.queries);
    vector_deinit(&task->batch.names);
}

static void run_deinit(struct run *run)
{
    vector_for_each (task, &run->tasks) {
        task_deinit(task);
        error_free(task->failure);
    }
    vector_deinit(&run->tasks);
    task_deinit(&run->kernel);
    debug_search_free(run->finder.search);
    file_close(&run->finder.root_fd);
}

static uint32_t function_of(const struct profile *profile, uint32_t id)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    return frame->name_count ? profile->names.items[frame->first_name].function : 0;
}

static void count_frames(struct task *task)
{
    task->frames = task->batch.queries.count;
    vector_for_each (query, &task->batch.queries)
        task->unnamed += !function_of(task->run->profile, query->frame);
    task->run->counts->frames += task->frames;
    task->run->counts->named += task->frames - task->unnamed;
}

static void name_object(struct job *job)
{
    struct task *task = (struct task *)job;
    const struct object_finder *finder = &task->run->finder;
    AUTO_OBJECT struct object *object = NULL;
    task->failure = object_finder_open(finder, &task->wanted, &object);
    if (task->failure)
        return;

    task->source = native_source_new(&(struct native_source_options){
        .object = object,
        .warnings = finder->warnings,
        .search = finder->search,
        .segments = task->segments.items,
        .segment_count = task->segments.count,
    });
    task->source->answer(task->source, &task->batch);
}

static void finish_object(struct job *job)
{
    struct task *task = (struct task *)job;
    struct run *run = task->run;
    vector_for_each (query, &task->batch.queries) {
        if (!answer_is_richer(run->profile, &task->batch, query))
            continue;
        answer_store(run->profile, &task->batch, query);
        run->counts->changed++;
    }
    if (task->source && task->source->has_symbols)
        profile_mark_has_symbols(run->profile, task - run->tasks.items);
    count_frames(task);
    task_deinit(task);
}

static void plan_tasks(struct run *run, bool only_gaps)
{
    const struct profile *profile = run->profile;
    for (size_t id = 0; id < profile->objects.count; id++) {
        struct task task = {
            .job = {.run = name_object, .finish = finish_object},
            .run = run,
            .wanted = object_finder_describe(profile, id),
        };
        vector_for_each (segment, &profile->objects.items[id].segments)
            vector_push(&task.segments,
                        (struct segment){PT_LOAD, PF_X, segment->offset, segment->address,
                                         segment->size, segment->size});
        vector_push(&run->tasks, task);
    }

    run->kernel.run = run;
    for (size_t id = 0; id < profile->frames.count; id++) {
        const struct profile_frame *frame = &profile->frames.items[id];
        struct name_query query = {.address = frame->address, .frame = id};
        if (only_gaps && frame->name_count)
            continue;
        if (frame->kind == FRAME_KERNEL)
            vector_push(&run->kernel.batch.queries, query);
        else if (frame->kind == FRAME_NATIVE && frame->object < run->tasks.count)
            vector_push(&run->tasks.items[frame->object].batch.queries, query);
    }
}

static bool is_own_root(int fd)
{
    struct stat own;
    struct stat given;
    return !stat("/", &own) && !fstat(fd, &given) && own.st_dev == given.st_dev &&
           own.st_ino == given.st_ino;
}

/* A container's files lie somewhere in its machine's root, but not at the recorded paths. */
static bool needs_whole_root(const struct run *run)
{
    if (run->finder.root_fd < 0 || is_own_root(run->finder.root_fd))
        return false;
    vector_for_each (task, &run->tasks) {
        if (task->batch.queries.count && !object_finder_is_in_place(&run->finder, &task->wanted))
            return true;
    }
    return false;
}

static struct error *open_places(struct run *run, const struct symbolize_options *options)
{
    struct object_finder *finder = &run->finder;
    if (options->kallsyms_path && access(options->kallsyms_path, R_OK))
        return error_errno(errno, "cannot read %s", options->kallsyms_path);
    if (options->sysroot) {
        finder->root_path = options->sysroot;
        finder->root_fd = open(options->sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (finder->root_fd < 0)
            return error_errno(errno, "cannot use %s as the root folder", options->sysroot);
    }

    vector_for_each (folder, &options->debug_folders)
        TRY(debug_search_add_folder(finder->search, *folder, -1, finder->warnings));
    if (needs_whole_root(run))
        warnings_add_error(finder->warnings,
                           debug_search_add_folder(finder->search, options->sysroot,
                                                   finder->root_fd, finder->warnings));
    return NULL;
}

static void name_kernel(struct run *run, const char *kallsyms_path)
{
    struct task *task = &run->kernel;
    task->source = kernel_source_new(kallsyms_path, run->finder.warnings);
    task->source->answer(task->source, &task->batch);

    size_t replaced = 0;
    vector_for_each (query, &task->batch.queries) {
        if (!query->name_count)
            continue;
        uint32_t before = function_of(run->profile, query->frame);
        answer_store(run->profile, &task->batch, query);
        bool differs = before != function_of(run->profile, query->frame);
        run->counts->changed += differs;
        replaced += before && differs;
    }
    if (replaced)
        warnings_add(run->finder.warnings,
                     "%s replaced the names of %s kernel frames; it is right only if it comes from "
                     "the boot that was recorded",
                     kallsyms_path, text_count(replaced).text);
}

static void warn_of_unnamed(const struct task *task, const char *name, const char *cause)
{
    if (task->unnamed)
        warnings_add(task->run->finder.warnings, "%s: no name for %s of %s frames: %s", name,
                     text_count(task->unnamed).text, text_count(task->frames).text, cause);
}

struct error *symbolize(struct profile *profile, const struct symbolize_options *options,
                        struct warnings *warnings, struct symbolize_counts *counts)
{
    *counts = (struct symbolize_counts){0};
    CLEANUP(run_deinit)
    struct run run = {
        .profile = profile,
        .finder = {-1, "", debug_search_new(), warnings},
        .counts = counts,
    };
    plan_tasks(&run, false);
    TRY(open_places(&run, options));

    struct pool *pool = pool_new(0);
    vector_for_each (task, &run.tasks) {
        if (task->batch.queries.count)
            pool_submit(pool, &task->job);
    }
    if (options->kallsyms_path)
        name_kernel(&run, options->kallsyms_path);
    count_frames(&run.kernel);
    pool_free(pool);

    vector_for_each (task, &run.tasks)
        warn_of_unnamed(task, task->wanted.path,
                        task->failure             ? task->failure->message
                        : task->wanted.image.size ? "no symbol covers them"
                                                  : "no symbol covers them; its debug file may");
    warn_of_unnamed(&run.kernel, "the kernel",
                    "they need /proc/kallsyms as root read it during the boot that was recorded");
    return NULL;
}

size_t symbolize_gaps(struct profile *profile, struct warnings *warnings)
{
    CLEANUP(run_deinit)
    struct run run = {
        .profile = profile,
        .finder = {-1, "", debug_search_new(), warnings},
        .counts = &(struct symbolize_counts){0},
    };
    run.finder.search->debuginfod.is_off = true;
    plan_tasks(&run, true);

    struct pool *pool = pool_new(0);
    size_t files = 0;
    vector_for_each (task, &run.tasks) {
        if (task->batch.queries.count && files++ < MAX_FILES_FOR_GAPS)
            pool_submit(pool, &task->job);
    }
    pool_free(pool);

    size_t missing = files - MIN(files, MAX_FILES_FOR_GAPS);
    if (missing)
        warnings_add(warnings, "names were looked up in only %d of %s files", MAX_FILES_FOR_GAPS,
                     text_count(files).text);
    vector_for_each (task, &run.tasks) {
        if (!task->failure)
            continue;
        missing++;
        warnings_add(warnings, "%s: some frames have no name: %s", task->wanted.path,
                     task->failure->message);
    }
    return missing;
}
