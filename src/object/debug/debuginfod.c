#include "object/debug/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>

#include "base/clock.h"
#include "base/file.h"
#include "object/debug/candidate.h"
#include "object/debug/debuginfod_cache.h"

#define LIBRARY_NAME "libdebuginfod.so.1"

enum {
    DEFAULT_TIMEOUT_SECONDS = 5,
    MAX_TIMEOUT_SECONDS = 24 * 60 * 60,
    /* A download has stalled if it gains less than this within the timeout. */
    MIN_PROGRESS_BYTES = 100 * 1024,
};

/* Loaded on demand: with curl and its TLS libraries, it would slow every start. */
struct debuginfod_library {
    void *(*begin)(void);
    void (*end)(void *client);
    void (*set_progress)(void *client, int (*callback)(void *client, long done, long total));
    int (*find[DEBUGINFOD_KINDS])(void *client, const char *build_id, int zero, char **path);
};

struct download {
    uint64_t timeout_ns;
    uint64_t deadline_ns;
    long bytes;
    bool has_stalled;
};

/* The progress callback gets no argument of ours, and runs on the thread that downloads. */
static _Thread_local struct download download;

void debuginfod_init(struct debuginfod *debuginfod)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    *debuginfod = (struct debuginfod){.is_off = !urls || !urls[strspn(urls, " ")]};
    pthread_mutex_init(&debuginfod->lock, NULL);
}

void debuginfod_deinit(struct debuginfod *debuginfod)
{
    pthread_mutex_destroy(&debuginfod->lock);
    free(debuginfod->library);
}

static struct debuginfod_library *load_library(void)
{
    void *handle = dlopen(LIBRARY_NAME, RTLD_NOW | RTLD_NODELETE);
    if (!handle)
        return NULL;

    struct debuginfod_library library = {
        .begin = dlsym(handle, "debuginfod_begin"),
        .end = dlsym(handle, "debuginfod_end"),
        .set_progress = dlsym(handle, "debuginfod_set_progressfn"),
        .find[DEBUGINFOD_DEBUG_FILE] = dlsym(handle, "debuginfod_find_debuginfo"),
        .find[DEBUGINFOD_EXECUTABLE] = dlsym(handle, "debuginfod_find_executable"),
    };
    dlclose(handle);
    bool is_whole = library.begin && library.end && library.set_progress &&
                    library.find[DEBUGINFOD_DEBUG_FILE] && library.find[DEBUGINFOD_EXECUTABLE];
    return is_whole ? xmemdup(&library, sizeof(library)) : NULL;
}

static uint64_t timeout_ns(void)
{
    const char *text = getenv("DEBUGINFOD_TIMEOUT") ?: "";
    char *end;
    long seconds = strtol(text, &end, 10);
    if (end == text)
        seconds = DEFAULT_TIMEOUT_SECONDS;

    /* To elfutils, zero or less means no limit. */
    return (seconds > 0 ? MIN(seconds, MAX_TIMEOUT_SECONDS) : MAX_TIMEOUT_SECONDS) * NS_PER_SECOND;
}

static int on_progress(void *client, long done, long total)
{
    (void)client;
    (void)total;
    /* The count starts again after the cache's cleaning, and with each retry. */
    download.bytes = MIN(download.bytes, done);
    if (done - download.bytes >= MIN_PROGRESS_BYTES) {
        download.bytes = done;
        download.deadline_ns = clock_now_ns() + download.timeout_ns;
    }
    download.has_stalled = clock_now_ns() > download.deadline_ns;
    return download.has_stalled;
}

/* Returns a descriptor, or a negated errno. */
static int request(const struct debuginfod_library *library, enum debuginfod_kind kind,
                   const char *build_id, char **path)
{
    void *client = library->begin();
    if (!client)
        return -ENOMEM;

    /* As it cleans its cache, the client changes folder, which must not move the other threads. */
    unshare(CLONE_FS);

    download = (struct download){.timeout_ns = timeout_ns()};
    download.deadline_ns = clock_now_ns() + download.timeout_ns;
    library->set_progress(client, on_progress);
    int result = library->find[kind](client, build_id, 0, path);
    library->end(client);
    return result < 0 && (download.has_stalled || result == -ETIME) ? -ETIMEDOUT : result;
}

static struct object *open_download(int fd, const char *path, const char *build_id,
                                    struct warnings *warnings)
{
    AUTO_OBJECT struct object *object = NULL;
    struct error *error = object_open(fd, path, &object);
    if (!error)
        error = debug_candidate_check(object, &(struct debug_identity){.build_id = build_id});
    if (!error)
        return TAKE(object);

    /* Left in the cache, it would stand in for the right file from now on. */
    unlink(path);
    warnings_add_error(warnings, error_wrap(error, "not using debuginfod's download %s", path));
    return NULL;
}

struct object *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_kind kind,
                                const char *build_id, struct warnings *warnings)
{
    if (debuginfod->is_off || !*build_id)
        return NULL;

    pthread_mutex_lock(&debuginfod->lock);
    if (!debuginfod->library)
        debuginfod->library = load_library();
    const struct debuginfod_library *library = debuginfod->library;
    pthread_mutex_unlock(&debuginfod->lock);
    if (!library) {
        debuginfod->is_off = true;
        warnings_add(warnings, "DEBUGINFOD_URLS is set, but " LIBRARY_NAME " cannot be loaded; "
                               "install elfutils' debuginfod client (libdebuginfod1)");
        return NULL;
    }

    struct error *unsafe = debuginfod_cache_check(build_id);
    if (unsafe) {
        warnings_add_error(warnings, unsafe);
        return NULL;
    }

    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd = request(library, kind, build_id, &path);
    if (fd >= 0)
        return open_download(fd, path, build_id, warnings);

    if (fd == -ETIMEDOUT) {
        debuginfod_cache_forget_miss(build_id, kind);
        debuginfod->is_off = true;
        warnings_add(warnings, "the server in DEBUGINFOD_URLS timed out and is not asked again; "
                               "set DEBUGINFOD_TIMEOUT to wait more seconds");
    } else if (fd != -ENOENT) {
        warnings_add_error(warnings, error_errno(-fd, "cannot download from DEBUGINFOD_URLS"));
    }
    return NULL;
}
