/*
 * Predicts the privilege and the libraries of a program before its exec. The files can change
 * before the exec, so no security decision may rest on this.
 */
#pragma once

#include <sys/types.h>

#include "base/intern.h"

/* Whether the program would give the thread other ids or new capabilities. `fd` may be O_PATH. */
bool exec_brings_privilege(pid_t tid, int fd);

/* Adds the paths of the loader and the libraries that the program names, as hotwick finds them. */
void exec_list_libraries(int fd, const char *path, struct intern *paths);
