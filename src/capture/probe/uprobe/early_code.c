#include "capture/probe/uprobe/early_code.h"

#include "object/symbol_lookup.h"

/* Parts of the names of all that glibc and musl call between the clone and the exec. */
static const char *const stems[] = {
    "spawn", "exec",   "exit",    "clone",   "sig",    "dup",   "close", "open",    "fcntl",
    "chdir", "rlimit", "sched_",  "setsid",  "setpg",  "getpg", "uid",   "gid",     "getenv",
    "str",   "memcpy", "mempcpy", "memmove", "memset", "ioctl", "tcset", "syscall", "lseek",
};

bool early_code_is_probed(const struct object *object, const struct probe_plan *plan)
{
    struct symbol_place unused;
    bool is_c_library = symbol_lookup_exported(object, "__libc_start_main", &unused);
    if (!is_c_library)
        return symbol_lookup_exported(object, "_dl_debug_state", &unused);

    vector_for_each (outcome, &plan->outcomes) {
        for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
            if (strstr(outcome->symbol, stems[i]))
                return true;
        }
    }
    return false;
}
