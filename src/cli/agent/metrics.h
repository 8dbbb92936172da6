/* The page that `agent --metrics` serves. */
#pragma once

#include "cli/agent/metrics_server.h"

/* The agent's own counters. The context is its struct outlets. */
metrics_renderer agent_metrics_render;
