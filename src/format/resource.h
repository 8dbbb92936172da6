/* What a store is told about a process, under the keys of OpenTelemetry's conventions. */
#pragma once

#include "profile/profile.h"

#define RESOURCE_LABEL_SERVICE "service.name"

struct resource_label {
    char *key;
    char *value;
};

typedef VECTOR(struct resource_label) resource_labels;

/* What the user has said about all profiles. Host, process and container come from the profile. */
struct resource_options {
    const char *service; /* NULL names each service after its systemd unit, or else its process */
    resource_labels labels; /* they win over those from the profile */
};

/* Frees the keys and values too. */
void resource_labels_release(resource_labels *labels);
/* The label with that key, or NULL. */
struct resource_label *resource_labels_find(const resource_labels *labels, const char *key);
/* Copies both, in place of an earlier label with that key. An empty value removes the label. */
void resource_labels_put(resource_labels *labels, const char *key, const char *value);

/* The service first, then the rest of what the profile knows, then the user's. All untrusted. */
void resource_labels_of_thread(const struct profile *profile, const struct profile_thread *thread,
                               const struct resource_options *resource, resource_labels *labels);
/* The key of the first label past `limit` where a thread has them all, to be freed; or NULL. */
char *resource_labels_first_beyond(const struct resource_options *resource, size_t limit);
