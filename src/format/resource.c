#include "format/resource.h"

#include <ctype.h>

#include "analysis/labels.h"

#define SERVICE_SUFFIX ".service"

static const char *const own_keys[] = {
    RESOURCE_LABEL_SERVICE, "host.name",   "process.executable.name",
    "container.id",         "k8s.pod.uid", "systemd.unit.name",
};

void resource_labels_release(resource_labels *labels)
{
    vector_for_each (label, labels) {
        free(label->key);
        free(label->value);
    }
    vector_deinit(labels);
}

struct resource_label *resource_labels_find(const resource_labels *labels, const char *key)
{
    vector_for_each (label, labels) {
        if (!strcmp(label->key, key))
            return label;
    }
    return NULL;
}

void resource_labels_put(resource_labels *labels, const char *key, const char *value)
{
    struct resource_label *label = resource_labels_find(labels, key);
    if (!label) {
        if (*value)
            vector_push(labels, (struct resource_label){xstrdup(key), xstrdup(value)});
        return;
    }

    free(label->value);
    if (*value) {
        label->value = xstrdup(value);
        return;
    }
    free(label->key);
    labels->count--;
    memmove(label, label + 1, (labels->items + labels->count - label) * sizeof(*label));
}

static bool has_suffix(const char *name, size_t length, const char *suffix)
{
    return length > strlen(suffix) &&
           !memcmp(name + length - strlen(suffix), suffix, strlen(suffix));
}

/* The innermost service or scope: a user's units lie below user@UID.service. NULL if none. */
static const char *find_unit(const char *cgroup, size_t *unit_length)
{
    const char *unit = NULL;
    for (const char *name = cgroup; *name; name += strspn(name, "/")) {
        size_t length = strcspn(name, "/");
        if (has_suffix(name, length, SERVICE_SUFFIX) || has_suffix(name, length, ".scope")) {
            unit = name;
            *unit_length = length;
        }
        name += length;
    }
    return unit;
}

/* In `shape`, x is a hex digit. The systemd driver writes _ for -, which divides slices' names. */
static bool has_shape(const char *text, const char *shape)
{
    for (; *shape; shape++, text++) {
        if (*shape == 'x' ? !isxdigit((unsigned char)*text) : *text != '-' && *text != '_')
            return false;
    }
    return !isalnum((unsigned char)*text);
}

/* From "/podUID/" or "-podUID.slice". A static pod's is a hash. The caller frees it. */
static char *pod_uid(const char *cgroup)
{
    static const char *const shapes[] = {"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx",
                                         "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"};
    char *uid = xstrdup("");
    for (const char *at = cgroup; (at = strstr(at, "pod"));) {
        bool starts_word = at > cgroup && (at[-1] == '/' || at[-1] == '-');
        at += strlen("pod");
        for (size_t i = 0; starts_word && i < ARRAY_SIZE(shapes); i++) {
            if (has_shape(at, shapes[i])) {
                free(uid);
                uid = xstrndup(at, strlen(shapes[i]));
            }
        }
    }

    for (char *at = uid; (at = strchr(at, '_'));)
        *at = '-';
    return uid;
}

/*
 * A scope is named after one login or container, and a container below a service only borrows its
 * runtime's unit; neither names a service. The caller frees it.
 */
static char *default_service(const struct profile *profile, const struct profile_thread *thread)
{
    const char *container = profile_text(profile, thread->container);
    size_t length = 0;
    const char *unit = find_unit(profile_text(profile, thread->cgroup), &length);
    if (unit && has_suffix(unit, length, SERVICE_SUFFIX) &&
        !(*container && strstr(unit, container)))
        return xstrndup(unit, length - strlen(SERVICE_SUFFIX));
    return xstrdup(labels_thread_name(profile_text(profile, thread->process_name)));
}

void resource_labels_of_thread(const struct profile *profile, const struct profile_thread *thread,
                               const struct resource_options *resource, resource_labels *labels)
{
    const char *cgroup = profile_text(profile, thread->cgroup);
    size_t unit_length = 0;
    const char *unit_start = find_unit(cgroup, &unit_length);
    AUTO_FREE char *unit = xstrndup(unit_start ?: "", unit_length);
    AUTO_FREE char *pod = pod_uid(cgroup);
    AUTO_FREE char *service = default_service(profile, thread);

    const char *values[ARRAY_SIZE(own_keys)] = {
        service,
        profile_property(profile, PROFILE_HOST),
        profile_text(profile, thread->process_name),
        profile_text(profile, thread->container),
        pod,
        unit,
    };
    for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
        resource_labels_put(labels, own_keys[i], values[i]);

    vector_for_each (label, &resource->labels) {
        if (*label->value || strcmp(label->key, RESOURCE_LABEL_SERVICE) != 0)
            resource_labels_put(labels, label->key, label->value);
    }
    if (resource->service && *resource->service)
        resource_labels_put(labels, RESOURCE_LABEL_SERVICE, resource->service);
}

char *resource_labels_first_beyond(const struct resource_options *resource, size_t limit)
{
    CLEANUP(resource_labels_release) resource_labels most = {0};
    for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
        resource_labels_put(&most, own_keys[i], "any");
    vector_for_each (label, &resource->labels)
        resource_labels_put(&most, label->key, label->value);
    return most.count > limit ? xstrdup(most.items[limit].key) : NULL;
}
