/* Works out where the agent pushes to, and with which headers and certificates. */
#pragma once

#include "cli/agent/options.h"

/* Fills `options->stores` from the environment, and then from the options, which win. */
MUST_USE struct error *agent_stores_settle(struct agent_options *options);
