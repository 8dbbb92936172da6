/* Asks a broker for what this process may not open itself. Any thread may call these. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "capture/kernel/bpf_program.h"
#include "capture/kernel/link.h"
#include "capture/kernel/sleepers.h"
#include "capture/kernel/uprobe_links.h"

MUST_USE struct error *broker_connect(const char *path, struct broker **broker);
/* Ends all leases. */
void broker_free(struct broker *broker);
bool broker_is_gone(const struct broker *broker);

/* Fills in the sizes and the maps' descriptors, which the caller must close. */
MUST_USE struct error *broker_load(struct broker *broker, const struct bpf_wishes *wishes,
                                   struct bpf_programs *programs);

/* Of `attribute`, only what the protocol has a field for counts. */
MUST_USE struct error *broker_open_records(const struct perf_event_attr *attribute,
                                           const struct perf_scope *scope, int cpu,
                                           int_vector *fds);

/* These append or give a lease, whose closing ends the event or probes. */
MUST_USE struct error *broker_open_sampler(const struct perf_event_attr *attribute,
                                           const struct perf_scope *scope, int_vector *leases,
                                           uint64_t *event_id);
/* As uprobe_attach(). */
MUST_USE struct error *broker_attach_uprobes(const struct uprobe_request *request,
                                             int_vector *leases, int_vector *refused);
/* `site->function` names a tracepoint too. */
/* Returns when the process has none left, and may execute a privileged program. */
MUST_USE struct error *broker_withdraw_uprobes(struct broker *broker, pid_t pid);
MUST_USE struct error *broker_watch_mappings(struct broker *broker, int_vector *leases);
MUST_USE struct error *broker_attach_kernel_probe(struct broker *broker,
                                                  const struct kernel_site *site, uint64_t cookie,
                                                  int *lease);
void broker_enable_lease(int lease, bool enable);

/* As sleepers_from_bpf(), for threads that this connection samples. Kernel frames are tokens. */
MUST_USE struct error *broker_find_sleepers(struct broker *broker, const pid_vector *tids,
                                            sleeper_vector *sleepers);

MUST_USE struct error *broker_list_tracepoints(struct broker *broker, struct intern *names);
/* Appends the mangled name of the function that a kernel frame's token stands for. */
bool broker_kernel_name(struct broker *broker, uint64_t token, struct buffer *name);
