#include "broker/privileges.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(capability) (UINT64_C(1) << (capability))

/*
 * Debian's perf_event_paranoid 3 and uprobe events want CAP_SYS_ADMIN; tracefs is root's alone.
 * CAP_SYS_PTRACE enters a client's pid namespace, and lets a held set-uid program go on.
 */
#define WORKER                                                                         \
    (BIT(CAP_BPF) | BIT(CAP_PERFMON) | BIT(CAP_SYS_ADMIN) | BIT(CAP_DAC_READ_SEARCH) | \
     BIT(CAP_SYS_PTRACE))
#define LISTENER (WORKER | BIT(CAP_SETUID) | BIT(CAP_SETGID))

static struct error *set_capabilities(uint64_t permitted, uint64_t effective)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[] = {
        {.effective = (uint32_t)effective, .permitted = (uint32_t)permitted},
        {.effective = effective >> 32, .permitted = permitted >> 32},
    };
    return syscall(SYS_capset, &header, halves) ? error_errno(errno, "cannot set capabilities")
                                                : NULL;
}

struct error *privileges_limit_listener(void)
{
    TRY(error_advise(set_capabilities(LISTENER, LISTENER), "the broker must run as root"));
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        return error_errno(errno, "cannot give up new privileges");
    return NULL;
}

struct error *privileges_limit_worker(const struct ucred *client)
{
    if (setgroups(0, NULL) || setresgid(-1, client->gid, -1) || setresuid(-1, client->uid, -1) ||
        prctl(PR_SET_DUMPABLE, 0))
        return error_errno(errno, "cannot take the client's ids");
    return privileges_switch(true);
}

struct error *privileges_switch(bool on)
{
    return set_capabilities(WORKER, on ? WORKER : 0);
}
