/* Opens the engine that the options, the events and this user's rights call for. */
#pragma once

#include "capture/engine/engine.h"
#include "capture/recorder.h"

/* See `sparse_hz` in struct engine_options. */
uint32_t engine_choose_sparse_hz(const struct recorder_options *wanted,
                                 const counter_list *counters, const source_list *sources);

/*
 * `options` comes with the counters, the rate and the recorder's parts; the rest follows from
 * `wanted`. If `auto` could not have BPF, `*fallback_cause` says why, and the caller owns it.
 */
MUST_USE struct error *engine_choose(const struct recorder_options *wanted,
                                     struct engine_options options, struct engine **engine,
                                     struct error **fallback_cause);
