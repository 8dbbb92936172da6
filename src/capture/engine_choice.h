/* Opens the engine that the options, the events and this user's rights call for. */
#pragma once

#include "capture/engine/engine.h"
#include "capture/recorder.h"

/* See `sparse_hz` in struct engine_options. */
uint32_t engine_choose_sparse_hz(const struct recorder_options *wanted,
                                 const counter_list *counters, const source_list *sources);

/*
 * The caller sets the counters, the sources, `sparse_hz`, the collector, the side band and
 * `epoll_fd` in `options`; the rest follows from `wanted`. If `auto` fell back from BPF to perf,
 * `*fallback_cause` says why, and the caller owns it.
 */
MUST_USE struct error *engine_choose(const struct recorder_options *wanted,
                                     struct engine_options options, struct engine **engine,
                                     struct error **fallback_cause);
