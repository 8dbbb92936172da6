#include "object/debug/debuginfod_cache.h"

#include <libgen.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/trusted_path.h"

#define PATH_VARIABLE "DEBUGINFOD_CACHE_PATH"
#define CACHE_NAME "debuginfod_client"

static const char *const file_names[] = {
    [DEBUGINFOD_DEBUG_FILE] = "debuginfo", [DEBUGINFOD_EXECUTABLE] = "executable"};

/* As the client chooses it. */
static char *cache_path(void)
{
    const char *chosen = getenv(PATH_VARIABLE);
    if (chosen && *chosen)
        return xstrdup(chosen);

    const char *home = getenv("HOME") ?: "/";
    AUTO_FREE char *older = xformat("%s/." CACHE_NAME "_cache", home);
    if (!access(older, F_OK))
        return TAKE(older);
    const char *caches = getenv("XDG_CACHE_HOME");
    return caches && *caches ? xformat("%s/" CACHE_NAME, caches)
                             : xformat("%s/.cache/" CACHE_NAME, home);
}

static struct error *check_entry(const char *folder, const char *name)
{
    AUTO_FREE char *path = xformat("%s/%s", folder, name);
    return trusted_path_check(path);
}

static struct error *check_cache(const char *cache, const char *build_id)
{
    static const char *const settings[] = {"cache_clean_interval_s", "max_unused_age_s",
                                           "cache_miss_s"};
    TRY(trusted_path_check(cache));
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        TRY(check_entry(cache, settings[i]));
    if (!build_id)
        return NULL;

    AUTO_FREE char *folder = xformat("%s/%s", cache, build_id);
    TRY(check_entry(folder, file_names[DEBUGINFOD_DEBUG_FILE]));
    return check_entry(folder, file_names[DEBUGINFOD_EXECUTABLE]);
}

static struct error *refuse(const char *cache, const char *build_id)
{
    return error_wrap(check_cache(cache, build_id), "root does not use the debuginfod cache %s",
                      cache);
}

struct error *debuginfod_cache_secure(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (geteuid() || !urls || !urls[strspn(urls, " ")])
        return NULL;

    AUTO_FREE char *cache = cache_path();
    AUTO_ERROR struct error *error = refuse(cache, NULL);
    const struct passwd *root = error ? getpwuid(0) : NULL;
    AUTO_FREE char *own = root ? xformat("%s/.cache/" CACHE_NAME, root->pw_dir) : NULL;

    /* Either way the choice is fixed, or another user could still make the older folder appear. */
    setenv(PATH_VARIABLE, own ? own : cache, true);
    return own ? error_advise(TAKE(error), "using %s", own) : NULL;
}

struct error *debuginfod_cache_check(const char *build_id)
{
    if (geteuid())
        return NULL;
    AUTO_FREE char *cache = cache_path();
    TRY(error_advise(refuse(cache, build_id),
                     "set " PATH_VARIABLE " to a folder that only root can change"));

    /* For a cache that it is told of, the client makes no ~/.cache. */
    mkdir(dirname(cache), S_IRWXU);
    return NULL;
}

void debuginfod_cache_forget_miss(const char *build_id, enum debuginfod_kind kind)
{
    AUTO_FREE char *cache = cache_path();
    AUTO_FREE char *path = xformat("%s/%s/%s", cache, build_id, file_names[kind]);
    struct stat status;
    if (!lstat(path, &status) && S_ISREG(status.st_mode) && !status.st_size)
        unlink(path);
}
