/*
 * OpenTelemetry's environment variables. As its specification asks, an empty one counts as unset,
 * and a value that makes no sense gets a warning and is ignored.
 */
#pragma once

#include "cli/agent/options.h"

/* Adds the service name and the labels that the command line has not given. */
void agent_environment_read_resource(struct agent_options *options);

bool agent_environment_has_endpoint(struct agent_options *options);
MUST_USE struct error *agent_environment_read_endpoint(struct agent_options *options,
                                                       struct address *address);
/* Sets the headers, files, timeout and compression of the OTLP store. */
MUST_USE struct error *agent_environment_read_exporter(struct agent_options *options,
                                                       struct store *store);
