#include "cli/agent/environment.h"

#include "base/clock.h"
#include "cli/messages.h"
#include "format/resource.h"

#define GENERAL_PREFIX "OTEL_EXPORTER_OTLP_"
#define PROFILES_PREFIX GENERAL_PREFIX "PROFILES_"

struct variable {
    const char *name;
    const char *value; /* NULL if it is unset */
};

static struct variable read_variable(struct agent_options *options, const char *prefix,
                                     const char *suffix)
{
    const char *name = agent_options_keep(options, xformat("%s%s", prefix, suffix));
    const char *text = getenv(name);
    const char *value = agent_options_keep(options, option_trimmed(text ? text : ""));
    return (struct variable){name, *value ? value : NULL};
}

static struct variable read_setting(struct agent_options *options, const char *suffix)
{
    struct variable own = read_variable(options, PROFILES_PREFIX, suffix);
    return own.value ? own : read_variable(options, GENERAL_PREFIX, suffix);
}

static char *decode(struct agent_options *options, const char *text)
{
    AUTO_FREE char *trimmed = option_trimmed(text);
    return agent_options_keep(options, address_unescape(trimmed));
}

/* "key=value,key=value", percent-encoded. */
static struct error *parse_pairs(struct agent_options *options, const char *text,
                                 resource_labels *pairs)
{
    AUTO_FREE char *copy = xstrdup(text);
    size_t number = 0;
    for (char *rest = copy, *entry; (entry = strsep(&rest, ","));) {
        number++;
        if (!entry[strspn(entry, " \t\r\n")])
            continue;
        char *key = strsep(&entry, "=");
        if (!entry)
            return error_new("entry %zu is not KEY=VALUE; write a comma in a value as %%2C",
                             number);

        struct resource_label pair = {decode(options, key), decode(options, entry)};
        if (!pair.key || !pair.value)
            return error_new("entry %zu has a bad escape; write '%%' as %%25", number);
        if (!*pair.key)
            return error_new("entry %zu has no key", number);
        vector_push(pairs, pair);
    }
    return NULL;
}

static void ignore(struct variable variable, struct error *error)
{
    if (error)
        message_warning("%s is ignored: %s", variable.name, error->message);
    error_free(error);
}

/* The service is no label among the others. */
static void take_service_label(struct agent_options *options)
{
    resource_labels *labels = &options->resource.labels;
    struct resource_label *label = resource_labels_find(labels, RESOURCE_LABEL_SERVICE);
    if (!label)
        return;
    if (!options->resource.service && *label->value)
        options->resource.service = label->value;
    *label = labels->items[--labels->count];
}

void agent_environment_read_resource(struct agent_options *options)
{
    take_service_label(options);
    if (!options->resource.service)
        options->resource.service = read_variable(options, "OTEL_", "SERVICE_NAME").value;

    struct variable attributes = read_variable(options, "OTEL_", "RESOURCE_ATTRIBUTES");
    AUTO_VECTOR resource_labels pairs = {0};
    struct error *error = attributes.value ? parse_pairs(options, attributes.value, &pairs) : NULL;
    for (size_t i = pairs.count; !error && i--;) {
        if (!resource_labels_find(&options->resource.labels, pairs.items[i].key))
            vector_push(&options->resource.labels, pairs.items[i]);
    }
    ignore(attributes, error);
    take_service_label(options);
}

bool agent_environment_has_endpoint(struct agent_options *options)
{
    return read_setting(options, "ENDPOINT").value;
}

struct error *agent_environment_read_endpoint(struct agent_options *options,
                                              struct address *address)
{
    struct variable protocol = read_setting(options, "PROTOCOL");
    if (protocol.value && !strcasecmp(protocol.value, "grpc"))
        return error_new("%s asks for grpc, but hotwick sends http/protobuf; give the store's HTTP "
                         "address (often port 4318) with --push otlp=URL",
                         protocol.name);
    if (protocol.value && strcasecmp(protocol.value, "http/protobuf") != 0)
        ignore(protocol, error_new("hotwick sends http/protobuf"));

    struct variable endpoint = read_setting(options, "ENDPOINT");
    TRY(error_wrap(address_parse(address, endpoint.value), "%s", endpoint.name));
    address->is_exact = !strcmp(endpoint.name, PROFILES_PREFIX "ENDPOINT");
    return NULL;
}

static struct error *read_headers(struct agent_options *options, const char *text,
                                  struct store *store)
{
    AUTO_VECTOR resource_labels pairs = {0};
    TRY(parse_pairs(options, text, &pairs));
    vector_for_each (pair, &pairs)
        TRY(store_set_header(store, pair->key, pair->value));
    return NULL;
}

struct error *agent_environment_read_exporter(struct agent_options *options, struct store *store)
{
    store->files[STORE_CA_FILE] = read_setting(options, "CERTIFICATE").value;
    store->files[STORE_CERTIFICATE_FILE] = read_setting(options, "CLIENT_CERTIFICATE").value;
    store->files[STORE_KEY_FILE] = read_setting(options, "CLIENT_KEY").value;

    struct variable timeout = read_setting(options, "TIMEOUT");
    if (timeout.value) {
        uint64_t ms = store->timeout_ns / NS_PER_MS;
        ignore(timeout, error_wrap(option_integer(timeout.value, 0, INT32_MAX, &ms),
                                   "it counts milliseconds"));
        store->timeout_ns = ms * NS_PER_MS;
    }

    struct variable compression = read_setting(options, "COMPRESSION");
    if (compression.value) {
        size_t choice = 0;
        ignore(compression,
               option_choice(compression.value, (const char *[]){"gzip", "none", NULL}, &choice));
        store->compresses = choice == 0;
    }

    /* Going on without them would only get every request refused. */
    struct variable headers = read_setting(options, "HEADERS");
    if (!headers.value)
        return NULL;
    return error_wrap(read_headers(options, headers.value, store), "%s", headers.name);
}
