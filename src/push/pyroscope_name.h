/* The "name" parameter of Pyroscope's /ingest: SERVICE{KEY=VALUE,…}. */
#pragma once

#include "push/protocol.h"

enum {
    PYROSCOPE_MAX_LABELS = 26 /* of 30; the server adds its own */
};

/* Appends it percent-encoded, with the labels made legal. The first label is the service's. */
void pyroscope_name(const resource_labels *labels, struct buffer *out);
