#include "cli/agent/stores.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/text_reader.h"
#include "cli/agent/environment.h"

#define OTLP "otlp"
#define BLANKS " \t"

enum {
    DEFAULT_TIMEOUT_SECONDS = 10,
    MAX_HEADER_FILE_BYTES = 256 * 1024,
};

static const char *const file_roles[STORE_FILES] = {
    [STORE_CA_FILE] = "CA file",
    [STORE_CERTIFICATE_FILE] = "client certificate",
    [STORE_KEY_FILE] = "client key",
};

/* Steps over a leading "STORE=", or a "STORE" that is all of the text. NULL if there is none. */
static const struct push_protocol *take_protocol(const char **text)
{
    const char *start = *text + strspn(*text, BLANKS);
    for (const struct push_protocol *protocol = push_protocols; protocol->name; protocol++) {
        if (strncasecmp(start, protocol->name, strlen(protocol->name)) != 0)
            continue;
        const char *end = start + strlen(protocol->name);
        end += strspn(end, BLANKS);
        if (*end == '=' || !*end) {
            *text = end + (*end == '=');
            return protocol;
        }
    }
    return NULL;
}

static struct store *find_store(struct agent_options *options, const struct push_protocol *protocol)
{
    vector_for_each (store, &options->stores) {
        if (store->protocol == protocol)
            return store;
    }
    return NULL;
}

/* Narrows `*only`, where NULL means every store, to the one that `*text` starts with. */
static struct error *take_scope(struct agent_options *options, const char **text,
                                struct store **only)
{
    const char *rest = *text;
    const struct push_protocol *protocol = strchr(rest, '=') ? take_protocol(&rest) : NULL;
    if (!protocol)
        return NULL;

    struct store *store = find_store(options, protocol);
    if (!store || (*only && *only != store))
        return error_new("it is for %s, which %s", protocol->name,
                         store ? "the file is not" : "no --push names");
    *only = store;
    *text = rest;
    return NULL;
}

static struct error *add_store(struct agent_options *options, const char *text)
{
    const struct push_protocol *protocol = take_protocol(&text);
    if (!protocol)
        return error_new("--push: expected otlp=URL or pyroscope=URL");
    if (find_store(options, protocol))
        return error_new("--push names %s twice; give each kind of store once", protocol->name);

    vector_push(&options->stores, (struct store){
                                      .protocol = protocol,
                                      .timeout_ns = DEFAULT_TIMEOUT_SECONDS * NS_PER_SECOND,
                                      .queue_bytes = options->queue_bytes,
                                      .compresses = true,
                                      .shows_replies = options->shows_replies,
                                  });
    struct store *store = &options->stores.items[options->stores.count - 1];
    bool is_otlp = !strcmp(protocol->name, OTLP);
    if (is_otlp)
        TRY(agent_environment_read_exporter(options, store));
    if (options->timeout_ns)
        store->timeout_ns = options->timeout_ns;
    store->compresses &= !options->no_gzip;

    AUTO_FREE char *url = option_trimmed(text);
    if (is_otlp && !*url && agent_environment_has_endpoint(options))
        return agent_environment_read_endpoint(options, &store->address);
    return error_wrap(address_parse(&store->address, url), "--push %s", protocol->name);
}

static struct error *add_header(struct agent_options *options, const char *line, struct store *only)
{
    TRY(take_scope(options, &line, &only));
    const char *colon = strchr(line, ':');
    if (!colon)
        return error_new("expected 'Name: value'");

    AUTO_FREE char *front = xstrndup(line, colon - line);
    if (strchr(front, '='))
        return error_new("expected 'Name: value', perhaps after otlp= or pyroscope=");
    AUTO_FREE char *name = option_trimmed(front);
    AUTO_FREE char *value = option_trimmed(colon + 1);
    vector_for_each (store, &options->stores) {
        if (!only || store == only)
            TRY(store_set_header(store, name, value));
    }
    return NULL;
}

struct header_file {
    struct agent_options *options;
    struct store *only;
    struct text_reader lines;
    bool has_header;
};

static struct error *add_header_line(void *context, struct bytes text)
{
    struct header_file *file = context;
    AUTO_FREE char *line = option_trimmed((const char *)text.data);
    if (!*line || *line == '#')
        return NULL;
    file->has_header = true;
    return error_wrap(add_header(file->options, line, file->only), "line %zu",
                      file->lines.line_number);
}

static struct error *read_header_file(struct agent_options *options, const char *path,
                                      struct store *only)
{
    AUTO_BUFFER struct buffer contents = {0};
    TRY(file_read(path, MAX_HEADER_FILE_BYTES, &contents));
    struct header_file file = {options, only, .lines = {.max_line_bytes = MAX_HEADER_FILE_BYTES}};
    struct error *error =
        text_reader_feed(&file.lines, buffer_bytes(&contents), true, add_header_line, &file);
    text_reader_deinit(&file.lines);
    TRY(error);
    return file.has_header ? NULL : error_new("it holds no header");
}

static struct error *add_header_file(struct agent_options *options, const char *path)
{
    struct store *only = NULL;
    TRY(error_wrap(take_scope(options, &path, &only), "--header-file"));
    struct error *error = read_header_file(options, path, only);
    if (error && error->code && strchr(path, ':'))
        return error_advise(error_wrap(error, "--header-file"), "a header itself goes in --header");
    return error_wrap(error, "--header-file %s", path);
}

static struct error *set_file(struct agent_options *options, enum store_file role, const char *path)
{
    struct store *only = NULL;
    TRY(error_wrap(take_scope(options, &path, &only), "the %s", file_roles[role]));
    vector_for_each (store, &options->stores) {
        if (!only || store == only)
            store->files[role] = path;
    }
    return NULL;
}

/* libcurl reads them anew for each connection, but a wrong path should show at once. */
static struct error *check_files(const struct store *store)
{
    if (store->files[STORE_KEY_FILE] && !store->files[STORE_CERTIFICATE_FILE])
        return error_new("a client key needs its certificate; give --client-cert");

    for (size_t role = 0; role < STORE_FILES; role++) {
        const char *path = store->files[role];
        if (!path)
            continue;
        if (strstr(path, "-----BEGIN"))
            return error_new("the %s must be given as a file's path, not as its contents",
                             file_roles[role]);
        AUTO_CLOSE int fd = -1;
        TRY(error_wrap(file_open_regular(-1, path, &fd), "cannot read the %s %s", file_roles[role],
                       path));
    }
    return NULL;
}

struct error *agent_stores_settle(struct agent_options *options)
{
    if (!options->pushes.count && !agent_environment_has_endpoint(options))
        return error_new(
            "no store to push to; give --push otlp=URL or --push pyroscope=URL, or set "
            "OTEL_EXPORTER_OTLP_ENDPOINT");
    if (!options->pushes.count)
        TRY(add_store(options, OTLP));
    vector_for_each (text, &options->pushes)
        TRY(add_store(options, *text));

    vector_for_each (path, &options->header_files)
        TRY(add_header_file(options, *path));
    for (size_t i = 0; i < options->headers.count; i++)
        TRY(error_wrap(add_header(options, options->headers.items[i], NULL), "--header number %zu",
                       i + 1));

    for (size_t role = 0; role < STORE_FILES; role++) {
        vector_for_each (path, &options->files[role])
            TRY(set_file(options, role, *path));
    }
    vector_for_each (store, &options->stores)
        TRY(check_files(store));
    return NULL;
}
