#include "capture/heap/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "bpf/allocator.h"
#include "object/symbol_lookup.h"
#include "preload/abi.h"
#include "preload/libsampler.so.h"
#include "preload/program.h"

enum {
    LIBRARY_SIZE = sizeof(libsampler_so) - 1,
    LIBRARY_MODE = 0444,
    MAX_ENTRIES = 2,
    /* For a program that was spawned a moment ago, and whose loader has yet to open the file. */
    RETIREMENT_US = 50000,
};

/* The loader prefers a program's own functions to the library's; prefixed ones are not wrapped. */
bool preload_is_bypassed_by(const struct object *program)
{
    static const char *const names[] = {"malloc",    "_rjem_malloc",      "je_malloc",
                                        "mi_malloc", "mi_malloc_aligned", "tc_malloc"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct symbol_place place;
        if (symbol_lookup_exported(program, names[i], &place) ||
            symbol_lookup_static(program, names[i], &place))
            return true;
    }
    return false;
}

static bool has_own_allocator(const char *path)
{
    AUTO_CLOSE int fd = -1;
    AUTO_OBJECT struct object *object = NULL;
    AUTO_ERROR struct error *error =
        file_open_regular(-1, path, &fd) ?: object_open(fd, path, &object);
    return !error && preload_is_bypassed_by(object);
}

struct error *preload_can_work(const char *command)
{
    char path[PATH_MAX];
    if (!program_find(command, path))
        return error_new("%s is no program that can be run", command);
    const char *obstacle = program_obstacle(path, getenv("LD_PRELOAD"));
    if (obstacle)
        return error_new("%s %s", path, obstacle);
    if (has_own_allocator(path))
        return error_new("%s has its allocator linked in statically", path);
    if (prctl(PR_GET_DUMPABLE) != 1)
        return error_new("%s may not open the files of a hotwick that has file capabilities", path);
    return NULL;
}

static struct error *find_offset(const struct object *library, const char *name, uint64_t *offset)
{
    struct symbol_place place;
    if (!symbol_lookup_exported(library, name, &place) ||
        !object_offset_of(library, place.address, offset))
        return error_new("it lacks %s", name);
    return NULL;
}

static struct error *plan_marker(struct probe_plan *plan, const struct object *library,
                                 const char *name, union allocator_call call)
{
    struct probe probe = {
        .program = PROBE_HEAP, .cookie = call.cookie, .outcome = plan->outcomes.count + 1};
    TRY(find_offset(library, name, &probe.offset));
    vector_push(&plan->probes, probe);
    vector_push(&plan->outcomes,
                (struct probe_outcome){xstrdup(name), PROBE_ATTACHED, xstrdup("")});
    return NULL;
}

static struct error *plan_markers(struct probe_plan *plan, const struct object *library)
{
    union allocator_call sampled = {
        .action = ALLOCATOR_SAMPLED, .pointer = 0, .size = 1, .count = ALLOCATOR_NO_ARGUMENT};
    union allocator_call freed = {.action = ALLOCATOR_FREE,
                                  .pointer = 0,
                                  .size = ALLOCATOR_NO_ARGUMENT,
                                  .count = ALLOCATOR_NO_ARGUMENT};
    TRY(plan_marker(plan, library, "hotwick_mark_freed", freed));
    return plan_marker(plan, library, "hotwick_mark_sampled", sampled);
}

static struct error *describe_file(int fd, const struct keeper *keeper,
                                   struct preload_settings *settings)
{
    /* Not getpid(): /proc may belong to another pid namespace. */
    char pid[16] = "";
    struct stat status;
    if (readlink("/proc/self", pid, sizeof(pid) - 1) < 0 || fstat(fd, &status))
        return error_errno(errno, "cannot find it in /proc");

    settings->device = status.st_dev;
    settings->inode = status.st_ino;
    snprintf(settings->path, sizeof(settings->path), "/proc/%s/fd/%d",
             keeper->pid ? keeper->proc_name : pid, fd);
    return NULL;
}

/* Sealed, since programs of several users may run this code. */
static struct error *write_copy(int fd, const struct object *library,
                                const struct preload_settings *settings)
{
    uint64_t offset = 0;
    TRY(find_offset(library, "hotwick_settings", &offset));
    AUTO_FREE char *copy = xmemdup(libsampler_so, LIBRARY_SIZE);
    memcpy(copy + offset, settings, sizeof(*settings));
    TRY(file_write_all(fd, copy, LIBRARY_SIZE));
    if (fchmod(fd, LIBRARY_MODE) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL))
        return error_errno(errno, "cannot seal it");
    return NULL;
}

static char **environment_for(const char *path)
{
    char **entries = xcalloc(MAX_ENTRIES + 1, sizeof(*entries));
    const char *preloaded = getenv("LD_PRELOAD");
    if (preloaded) {
        entries[0] = xformat(PRELOAD_VARIABLE "%s:%s", path, preloaded);
    } else {
        entries[0] = xformat(PRELOAD_VARIABLE "%s", path);
        entries[1] = xstrdup(PRELOAD_PADDING);
    }
    return entries;
}

static struct error *prepare(struct preload *preload, uint64_t interval_bytes,
                             const struct account *account)
{
    AUTO_OBJECT struct object *library = NULL;
    struct bytes image = {(const uint8_t *)libsampler_so, LIBRARY_SIZE};
    TRY(object_open_memory(image, PRELOAD_FILE_NAME, &library));

    AUTO_CLOSE int fd = memfd_create(PRELOAD_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return error_errno(errno, "cannot create its file");
    struct preload_settings settings = {.interval_bytes = MAX(interval_bytes, 1)};
    if (account)
        TRY(keeper_start(&preload->keeper, account, fd));
    TRY(describe_file(fd, &preload->keeper, &settings));
    TRY(write_copy(fd, library, &settings));
    TRY(plan_markers(&preload->plan, library));

    preload->fd = file_take(&fd);
    preload->environment = environment_for(settings.path);
    return NULL;
}

struct error *preload_prepare(struct preload *preload, uint64_t interval_bytes,
                              const struct account *account)
{
    *preload = (struct preload){0};
    return error_wrap(prepare(preload, interval_bytes, account),
                      "cannot prepare the sampling library");
}

void preload_deinit(struct preload *preload)
{
    if (preload->environment) {
        if (!fchmod(preload->fd, LIBRARY_MODE | PRELOAD_RETIRED_MODE))
            usleep(RETIREMENT_US);
        close(preload->fd);
        for (char **entry = preload->environment; *entry; entry++)
            free(*entry);
        free(preload->environment);
    }
    keeper_deinit(&preload->keeper);
    probe_plan_deinit(&preload->plan);
    *preload = (struct preload){0};
}
