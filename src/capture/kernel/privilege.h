/* What to tell a user whom the kernel refused. */
#pragma once

#include <unistd.h>

static inline const char *privilege_advice(void)
{
    return geteuid() ? "run with sudo, or use --broker"
                     : "in a container, hotwick needs CAP_PERFMON and CAP_BPF, and at times "
                       "CAP_SYS_ADMIN";
}
