/* What a store is told about a process, under the keys of OpenTelemetry's conventions. */
#pragma once

#include "push/protocol.h"

#define PUSH_LABEL_SERVICE "service.name"

/* Frees the keys and values too. */
void push_labels_release(push_labels *labels);
/* The label with that key, or NULL. */
struct push_label *push_labels_find(const push_labels *labels, const char *key);
/* Copies both, in place of an earlier label with that key. An empty value removes the label. */
void push_labels_put(push_labels *labels, const char *key, const char *value);

/* The service first, then the rest of what the profile knows, then the user's. All untrusted. */
void push_labels_of_thread(const struct profile *profile, const struct profile_thread *thread,
                           const struct push_resource *resource, push_labels *labels);
/* The key of the first label past `limit` where a thread has them all, to be freed; or NULL. */
char *push_labels_first_beyond(const struct push_resource *resource, size_t limit);
