/* What a uprobe or usdt event would probe, without probing it. */
#pragma once

#include "base/intern.h"
#include "capture/event/event.h"
#include "capture/probe/uprobe/spelling.h"

/* Adds what may follow the event's `KIND:FILE:`. An error says why there is nothing. */
MUST_USE struct error *user_probes_list(const struct event *event, const struct speller *speller,
                                        struct intern *names);
