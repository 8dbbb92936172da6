/* The labels that describe a process to a store, with OpenTelemetry's attribute names as keys. */
#pragma once

#include "profile/profile.h"

#define RESOURCE_LABEL_SERVICE "service.name"

struct resource_label {
    char *key;
    char *value;
};

typedef VECTOR(struct resource_label) resource_labels;

/* The user's service name and labels. Machine, process and container come from the profile. */
struct resource_options {
    const char *service; /* NULL names each service after its systemd unit, or else its process */
    resource_labels labels; /* they override those from the profile */
};

/* Frees the keys and values too. */
void resource_labels_release(resource_labels *labels);
/* The label with that key, or NULL. */
struct resource_label *resource_labels_find(const resource_labels *labels, const char *key);
/* Adds or replaces a label, copying `key` and `value`. An empty value removes the label. */
void resource_labels_put(resource_labels *labels, const char *key, const char *value);

/*
 * Adds the thread's labels: the service, the others from the profile, then the user's. All are
 * untrusted text.
 */
void resource_labels_of_thread(const struct profile *profile, const struct profile_thread *thread,
                               const struct resource_options *resource, resource_labels *labels);
/*
 * The key of the first label that a store with a `limit` on labels would drop, for a thread that
 * has every built-in label; NULL if all fit. The caller frees it.
 */
char *resource_labels_first_beyond(const struct resource_options *resource, size_t limit);
