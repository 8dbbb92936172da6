/* Keeps a client's uprobes out of privileged programs, with bpf/broker/exec_guard.h. */
#pragma once

#include "broker/leases.h"
#include "broker/peer.h"
#include "capture/kernel/uprobe_links.h"

struct exec_guard;

/* The arguments must outlive it. */
MUST_USE struct error *exec_guard_open(const struct bpf_programs *programs, struct leases *leases,
                                       const struct peer *peer, struct exec_guard **guard);
/* Only once all uprobes are closed. Lets go of those that are still held. Takes NULL. */
void exec_guard_free(struct exec_guard *guard);

/* Before the process gets these uprobes. */
MUST_USE struct error *exec_guard_add(struct exec_guard *guard, pid_t pid,
                                      const probe_vector *probes);
/* Returns when the process has no uprobes, and may execute what it likes. */
void exec_guard_withdraw(struct exec_guard *guard, pid_t pid);

/* These four take NULL. The descriptor is readable while a process is held; -1 for NULL. */
int exec_guard_fd(const struct exec_guard *guard);
/* Takes the uprobes out of each held process, and lets it go on. */
void exec_guard_serve(struct exec_guard *guard);
/* Forgets the processes that have ended, so that later ones with their pids are not held. */
void exec_guard_forget_ended(struct exec_guard *guard);
/* Only once all uprobes are closed. False while some process must still be watched. */
bool exec_guard_wind_down(struct exec_guard *guard);
