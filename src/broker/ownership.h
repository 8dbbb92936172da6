/*
 * Decides whether a task is the client's own. Only for a worker, whose /proc is that of the
 * client's pid namespace.
 */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

/* Opens the task's folder in /proc. The descriptor keeps meaning this task if its id is reused. */
MUST_USE struct error *ownership_pin(pid_t tid, int *task_fd);

/*
 * NULL if all of the task's ids are the client's, and the kernel would let the client inspect it.
 * A refusal has the code EACCES, and a task that is gone ESRCH.
 */
MUST_USE struct error *ownership_check(int task_fd, const struct ucred *client);
