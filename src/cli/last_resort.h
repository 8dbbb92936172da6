/*
 * What hotwick still owes when memory has run out, on whichever thread: to count the loss, to say
 * where the recording is, and to wait for a launched command. No error can carry that up, so this
 * state is global.
 */
#pragma once

#include "capture/target/launch.h"

/* The first argument of a hotwick that only waits. The command's pid and name follow. */
#define LAST_RESORT_ARGUMENT "--wait-for-command"

/* Call this first of all, so that other at_quick_exit() handlers run before it. */
void last_resort_install(void);
/* NULL for none. */
void last_resort_set_recording(const char *path);
/*
 * NULL for none. `tell` prints what is lost. It must neither allocate nor take a lock, and other
 * threads still run.
 */
void last_resort_set_loss(void (*tell)(const void *context), const void *context);
/* NULL for none. `launch` must stay where it is until then. */
void last_resort_set_command(const struct launch *launch);
