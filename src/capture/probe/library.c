#include "capture/probe/library.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"
#include "bpf/event/allocator.h"
#include "object/symbols_table.h"
#include "preload/libpreload.so.h"
#include "preload/program.h"
#include "preload/wrapped.h"

#define FILE_NAME "hotwick-preload"

enum {
    LIBRARY_SIZE = sizeof(libpreload_so) - 1,
    LIBRARY_MODE = 0555,
    BOARD_MODE = 0666, /* only a keeper's user can reach it */
    MAX_ENTRIES = 2,
    MAX_KEEPERS = 64,
    SIZE_SEALS = F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL,
};

static bool is_wrapped(struct bytes name)
{
#define NAME(name) #name,
    static const char *const names[] = {WRAPPED_ALLOCATORS(NAME)};
#undef NAME
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (bytes_are(name, names[i]))
            return true;
    }
    return false;
}

bool library_wraps(const char *name)
{
    return is_wrapped((struct bytes){(const uint8_t *)name, strlen(name)});
}

bool library_is_at(const char *path)
{
    return text_has_prefix(path, "/memfd:" FILE_NAME);
}

struct error *library_can_load(const char *command)
{
    char path[PATH_MAX];
    if (!program_find(command, path))
        return error_new("%s is no program that can be run", command);
    const char *obstacle = program_obstacle(path, getenv("LD_PRELOAD"));
    return obstacle ? error_new("%s %s", path, obstacle) : NULL;
}

static struct error *find_section(const struct library *library, const char *name,
                                  const struct section **section)
{
    *section = object_section(library->object, name);
    return *section ? NULL : error_new("it lacks the section %s", name);
}

static struct error *plan_marker(struct library *library, const char *name,
                                 enum probe_program program, uint64_t cookie)
{
    const struct section *section;
    TRY(find_section(library, name, &section));
    vector_push(&library->plan.probes,
                (struct probe){.program = program, .offset = section->offset, .cookie = cookie});
    return NULL;
}

static struct error *describe_code(struct library *library)
{
    const struct section *wrappers;
    TRY(find_section(library, PRELOAD_WRAPPER_SECTION, &wrappers));
    library->frames =
        (struct preload_frames){library->object->build_id, wrappers->offset, wrappers->size};
    if (library->options.wraps_allocators)
        TRY(plan_marker(library, PRELOAD_HEAP_MARKER_SECTION, PROBE_HEAP, ALLOCATOR_MARKER));
    return plan_marker(library, PRELOAD_QUESTION_MARKER_SECTION, PROBE_QUESTION, 0);
}

/* Loaders pass over a symbol whose value is 0. */
static struct error *hide_allocators(const struct library *library, char *copy)
{
    const struct section *section;
    struct symbol_table table;
    TRY(find_section(library, ".dynsym", &section));
    TRY(symbol_table_init(&table, library->object, SYMBOL_TABLE_DYNAMIC));
    struct symbol symbol;
    for (uint32_t i = 1; i < table.count && symbol_table_read(&table, i, &symbol); i++) {
        struct bytes name = symbol_table_name_head(&table, &symbol);
        if (is_wrapped(name) || bytes_are(name, "dlsym"))
            ((Elf64_Sym *)(copy + section->offset))[i].st_value = 0;
    }
    return NULL;
}

static struct preload_settings settings_for(const struct library *library,
                                            const struct stat *status, const struct stat *board)
{
    const struct library_options *options = &library->options;
    struct preload_settings settings = {
        .interval_bytes = MAX(options->interval_bytes, 1),
        .device = status->st_dev,
        .inode = status->st_ino,
        .board_inode = board->st_ino,
        .keeper_pid = library->keepers.items[0].pid,
        .counting = !options->wraps_allocators ? PRELOAD_COUNTS_NOTHING
                    : options->interval_bytes  ? PRELOAD_COUNTS_SAMPLES
                                               : PRELOAD_COUNTS_ALL,
        .follows_children = options->follows_children,
    };
    if (getrandom(&settings.random_seed, sizeof(settings.random_seed), GRND_NONBLOCK) < 0)
        settings.random_seed = getpid();
    return settings;
}

/* Sealed, since programs of several users may run this code. */
static struct error *write_copy(const struct library *library)
{
    const struct section *section;
    struct stat status;
    struct stat board;
    TRY(find_section(library, PRELOAD_SETTINGS_SECTION, &section));
    if (fstat(library->fd, &status) || fstat(library->board_fd, &board))
        return file_error(errno);

    AUTO_FREE char *copy = xmemdup(libpreload_so, LIBRARY_SIZE);
    struct preload_settings settings = settings_for(library, &status, &board);
    memcpy(copy + section->offset, &settings, sizeof(settings));
    if (!library->options.wraps_allocators)
        TRY(hide_allocators(library, copy));
    TRY(file_write_all(library->fd, copy, LIBRARY_SIZE));
    if (fchmod(library->fd, LIBRARY_MODE) ||
        fcntl(library->fd, F_ADD_SEALS, F_SEAL_WRITE | SIZE_SEALS))
        return error_errno(errno, "cannot seal it");
    return NULL;
}

static struct error *create_files(struct library *library)
{
    const char *name = library->path + strlen("/memfd:");
    library->fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    library->board_fd = memfd_create("hotwick-board", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (library->fd < 0 || library->board_fd < 0 ||
        ftruncate(library->board_fd, sizeof(*library->board)) ||
        fchmod(library->board_fd, BOARD_MODE) || fcntl(library->board_fd, F_ADD_SEALS, SIZE_SEALS))
        return error_errno(errno, "cannot create its files");

    void *board = mmap(NULL, sizeof(*library->board), PROT_READ | PROT_WRITE, MAP_SHARED,
                       library->board_fd, 0);
    if (board == MAP_FAILED)
        return error_errno(errno, "cannot map its board");
    library->board = board;
    library->board->handovers = 1; /* the command */
    return NULL;
}

static char **environment_for(pid_t keeper)
{
    char **entries = xcalloc(MAX_ENTRIES + 1, sizeof(*entries));
    const char *preloaded = getenv("LD_PRELOAD");
    entries[0] = xformat(PRELOAD_VARIABLE "/proc/%d/fd/%d%s%s", keeper, PRELOAD_KEEPER_FD,
                         preloaded ? ":" : "", preloaded ?: "");
    if (!preloaded)
        entries[1] = xstrdup(PRELOAD_PADDING);
    return entries;
}

static struct error *prepare(struct library *library, const struct account *account)
{
    struct bytes image = {(const uint8_t *)libpreload_so, LIBRARY_SIZE};
    TRY(object_open_memory(image, library->path, &library->object));
    TRY(describe_code(library));
    TRY(create_files(library));

    vector_push(&library->keepers, (struct keeper){.user = account ? account->user : geteuid(),
                                                   .group = account ? account->group : getegid()});
    struct keeper *keeper = library->keepers.items;
    TRY(keeper_fork(keeper, library->fd, library->board_fd));
    TRY(write_copy(library));
    TRY(keeper_release(keeper));
    library->environment = environment_for(keeper->pid);
    return NULL;
}

struct error *library_prepare(struct library *library, const struct library_options *options,
                              const struct account *account)
{
    *library = (struct library){.options = *options,
                                .path = xformat("/memfd:" FILE_NAME "-%d", getpid()),
                                .fd = -1,
                                .board_fd = -1,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    struct error *error = prepare(library, account);
    if (error)
        library_deinit(library, false);
    return error_wrap(error, "cannot prepare hotwick's library");
}

void library_deinit(struct library *library, bool may_run)
{
    if (!library->path)
        return;

    /* The command's children may outlive it. Any ticket shows that it has run. */
    bool is_needed = library->board && (int32_t)library->board->handovers > 0 &&
                     (may_run || library->board->tickets);
    vector_for_each (keeper, &library->keepers)
        keeper_deinit(keeper, is_needed);
    vector_deinit(&library->keepers);

    for (char **entry = library->environment; entry && *entry; entry++)
        free(*entry);
    free(library->environment);
    if (library->board)
        munmap(library->board, sizeof(*library->board));
    file_close(&library->fd);
    file_close(&library->board_fd);
    probe_plan_deinit(&library->plan);
    object_release(&library->object);
    free(library->path);
    *library = (struct library){0};
}

static pid_t find_keeper(struct library *library, uid_t user, gid_t group)
{
    vector_for_each (keeper, &library->keepers) {
        if (keeper->user == user && keeper->group == group)
            return keeper->pid;
    }
    if (library->keepers.count == MAX_KEEPERS)
        return 0;

    /* One that failed stays listed, and is not tried again. */
    struct keeper keeper = {.user = user, .group = group};
    error_free(keeper_fork(&keeper, library->fd, library->board_fd) ?: keeper_release(&keeper));
    vector_push(&library->keepers, keeper);
    return keeper.pid;
}

pid_t library_keeper_for(struct library *library, uid_t user, gid_t group)
{
    pthread_mutex_lock(&library->lock);
    pid_t pid = find_keeper(library, user, group);
    pthread_mutex_unlock(&library->lock);
    return pid;
}
