/* Runs before the program's own code, and removes the traces of how the library got here. */
#include <string.h>
#include <unistd.h>

#include "preload/environment.h"
#include "preload/fork.h"
#include "preload/handover.h"
#include "preload/loaded.h"
#include "preload/loading.h"
#include "preload/markers.h"
#include "preload/next.h"
#include "preload/process.h"
#include "preload/redirect.h"

struct arrival {
    char **entries;
    bool was_spawned;
};

static void remove_traces(const struct loaded *file, void *context)
{
    struct arrival *arrival = context;
    if (!loaded_is_self(file))
        return;
    char *name = (char *)file->info->dlpi_name;
    environment_restore(arrival->entries, name);
    arrival->was_spawned = handover_receive(name);

    /* Debuggers and backtrace printers open this name, whose number may soon be a pipe's. */
    static const char no_file[] = "[hotwick]";
    if (strlen(name) >= strlen(no_file))
        memcpy(name, no_file, sizeof(no_file));
}

/* glibc passes these before it has set `environ`. musl passes nothing, and has set it. */
__attribute__((constructor)) static void start(__attribute__((unused)) int argc,
                                               __attribute__((unused)) char **argv, char **entries)
{
    struct arrival arrival = {environ ? environ : entries, false};
    loaded_for_each(remove_traces, &arrival);
    next_withdraw_unused();
    if (settings.counting != PRELOAD_COUNTS_NOTHING)
        redirect_allocators();
    loading_start();
    fork_start();
    process_settle(PRELOAD_STARTED, arrival.was_spawned ? PRELOAD_WAS_SPAWNED : 0);
}
