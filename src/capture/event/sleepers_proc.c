#include "capture/event/sleepers_proc.h"

#include <sys/syscall.h>

#include "base/file.h"
#include "capture/stack/registers.h"
#include "capture/stack/remote_memory.h"

enum {
    MAX_ENTRY_BYTES = 1 << 20,
    STAT_START_STACK_FIELD = 28,
    MAX_CONTROL_BLOCK_BYTES = 2048,
    CONTROL_BLOCK_SELF_AT = 16,
};

/* "" if it cannot be read. */
static char *read_entry(pid_t tid, const char *name, struct buffer *contents)
{
    AUTO_FREE char *path = xformat("/proc/%d/task/%d/%s", tid, tid, name);
    AUTO_ERROR struct error *error = file_read(path, MAX_ENTRY_BYTES, contents);
    if (error)
        contents->size = 0;
    return buffer_string(contents);
}

/* "NUMBER ARGUMENTS... SP PC", with no arguments outside a system call; or "running". */
static void read_registers(struct sleeper *sleeper)
{
    AUTO_BUFFER struct buffer contents = {0};
    uint64_t sp = 0;
    uint64_t pc = 0;
    char *at = read_entry((pid_t)sleeper->tid, "syscall", &contents);
    while ((at = strchr(at, ' '))) {
        sp = pc;
        pc = strtoull(at + 1, &at, 16);
    }
    registers_to_pt_regs(sleeper->registers, pc, sp);
}

static uint64_t main_stack_top(pid_t tid)
{
    /* The second field is the name, which may hold spaces and brackets. */
    AUTO_BUFFER struct buffer contents = {0};
    const char *at = strrchr(read_entry(tid, "stat", &contents), ')');
    for (int field = 2; at && field < STAT_START_STACK_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

/* glibc keeps it in each thread's control block. 0 if there is none. */
static uint64_t robust_list(pid_t tid)
{
    uint64_t list;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &list, &size) ? 0 : list;
}

#if defined(__aarch64__)
/* The pointer lies past the block's end, which nothing marks: take its size from our own glibc. */
static uint64_t thread_pointer(pid_t tid)
{
    uint64_t list = robust_list(tid);
    uint64_t own = robust_list(0);
    return list && own ? list + ((uint64_t)__builtin_thread_pointer() - own) : 0;
}
#else
/* The block starts with its own address. */
static uint64_t thread_pointer(pid_t tid)
{
    uint64_t list = robust_list(tid);
    if (!list)
        return 0;

    CLEANUP(remote_memory_deinit) struct remote_memory memory = {0};
    remote_memory_select(&memory, (struct task_id){tid, tid});
    for (uint64_t at = list; list - at < MAX_CONTROL_BLOCK_BYTES; at -= sizeof(at)) {
        if (remote_memory_word(&memory, at) == at &&
            remote_memory_word(&memory, at + CONTROL_BLOCK_SELF_AT) == at)
            return at;
    }
    return 0;
}
#endif

void sleepers_from_proc(const pid_vector *tids, sleeper_vector *sleepers)
{
    vector_for_each (tid, tids) {
        struct task_status status;
        AUTO_ERROR struct error *error = procfs_status(*tid, &status);
        if (error || !status.is_asleep)
            continue;

        struct sleeper sleeper = {
            .pid = status.pid,
            .tid = *tid,
            .switches = status.switches,
            .thread_pointer = thread_pointer(*tid),
            .main_stack_top = main_stack_top(*tid),
        };
        read_registers(&sleeper);
        vector_push(sleepers, sleeper);
    }
}
