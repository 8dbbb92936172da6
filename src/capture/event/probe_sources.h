/*
 * The sources behind probes. Each takes the events of its kinds from the list, which must outlive
 * it, and is NULL if there are none. A probe's cookie is its event's index. BPF counts the hits of
 * the target alone, takes the stacks, and applies -c.
 */
#pragma once

#include "capture/engine/source.h"
#include "capture/event/event.h"

/* Tracepoints and kprobes: sets `want_tracepoints` and `want_kprobes`, and attaches in start(). */
struct event_source *kernel_probes_new(const event_list *events, bool allows_missing);

/* uprobes and USDT: sets `want_uprobes`, and plans PROBE_HIT probes for a follower. */
struct event_source *user_probes_new(const event_list *events, bool allows_missing);
