/* Decides whether a task is the client's own. For a worker, whose /proc numbers as the client's. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

/* A task's folder in /proc, which never comes to mean the next holder of its id. */
MUST_USE struct error *ownership_pin(pid_t tid, int *task_fd);

/*
 * NULL if all of the task's ids are the client's, and the kernel would let the client inspect it.
 * A refusal has the code EACCES, and a task that is gone ESRCH.
 */
MUST_USE struct error *ownership_check(int task_fd, const struct ucred *client);
