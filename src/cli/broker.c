/* hotwick broker */
#include <grp.h>
#include <pwd.h>

#include "base/file.h"
#include "broker/privileges.h"
#include "broker/server.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "session/stop_signals.h"
#include "symbol/kernel_lookup.h"

#define DEFAULT_GROUP "hotwick"

struct settings {
    const char *path;
    struct broker_options broker;
    bool has_lookup;
    struct kernel_lookup lookup;
};

/* A container's user often has a number and no name. */
static struct error *add_id(id_vector *ids, const id_t *named, const char *text, const char *kind)
{
    uint64_t id = named ? *named : 0;
    AUTO_ERROR struct error *no_number =
        named ? NULL : option_integer(text, 0, UINT32_MAX - 1, &id);
    if (no_number)
        return error_new("there is no such %s", kind);
    vector_push(ids, (id_t)id);
    return NULL;
}

static struct error *parse_user(const char *text, void *field)
{
    AUTO_FREE char *name = option_trimmed(text);
    const struct passwd *user = getpwnam(name);
    return add_id(field, user ? &user->pw_uid : NULL, name, "user");
}

static struct error *parse_group(const char *text, void *field)
{
    AUTO_FREE char *name = option_trimmed(text);
    const struct group *group = getgrnam(name);
    return add_id(field, group ? &group->gr_gid : NULL, name, "group");
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec broker_table[] = {
    {0, "socket", "PATH", "where to listen, unless systemd passes the socket", option_text,
     FIELD(path)},
    {0, "allow-user", "NAME", "a user who may connect; repeatable", parse_user,
     FIELD(broker.users)},
    {0, "allow-group", "NAME", "a group that may connect; repeatable (default " DEFAULT_GROUP ")",
     parse_group, FIELD(broker.groups)},
    {0},
};

static void log_line(const char *line)
{
    message_note("%s", line);
}

/* Set up in each worker, since the lookup's answer passes through a map. */
static bool name_kernel_address(void *context, uint64_t address, struct bytes *name)
{
    struct settings *settings = context;
    settings->has_lookup = settings->has_lookup || kernel_lookup_init(&settings->lookup);
    uint64_t start;
    return settings->has_lookup && kernel_lookup_find(&settings->lookup, address, name, &start);
}

static void settings_deinit(struct settings *settings)
{
    file_close(&settings->broker.listen_fd);
    file_close(&settings->broker.stop_fd);
    vector_deinit(&settings->broker.users);
    vector_deinit(&settings->broker.groups);
}

static void allow_default_group(struct broker_options *broker)
{
    if (broker->users.count || broker->groups.count)
        return;
    AUTO_ERROR struct error *missing = parse_group(DEFAULT_GROUP, &broker->groups);
    if (missing)
        message_warning("nobody may connect: there is no group " DEFAULT_GROUP "; create it and "
                        "start again, or give --allow-user or --allow-group");
}

static struct error *serve(struct settings *settings)
{
    struct broker_options *broker = &settings->broker;
    TRY(broker_inherit_socket(&broker->listen_fd));
    bool is_inherited = broker->listen_fd >= 0;
    if (!is_inherited && !settings->path)
        return error_usage("nowhere to listen; give --socket PATH");
    if (geteuid())
        return error_new("the broker needs privilege to lend; run with sudo");

    allow_default_group(broker);
    TRY(stop_signals_open(&broker->stop_fd));
    if (!is_inherited)
        TRY(error_wrap(broker_listen(settings->path, &broker->listen_fd), "cannot listen on %s",
                       settings->path));

    struct error *error = privileges_limit_listener();
    if (!error) {
        message_note("listening on %s", is_inherited ? "systemd's socket" : settings->path);
        error = broker_serve(broker);
    }
    if (!is_inherited)
        unlink(settings->path);
    return error;
}

struct error *command_broker(int argc, char **argv, int *status)
{
    (void)status;
    CLEANUP(settings_deinit)
    struct settings settings = {.broker = {.listen_fd = -1,
                                           .stop_fd = -1,
                                           .log = log_line,
                                           .name_kernel_address = name_kernel_address,
                                           .context = &settings}};
    struct command_line line = {
        .usage = "--socket PATH [OPTIONS]",
        .about =
            "Lets users without root profile their own processes as root could: with kernel\n"
            "frames, probes, waiting time and heaps. Grants and refusals go to standard error.",
        .epilogue = "Examples:\n"
                    "  sudo hotwick broker --socket /run/hotwick.sock --allow-user www-data\n"
                    "  hotwick record --broker /run/hotwick.sock -- ./server",
        .groups = {{broker_table, &settings, NULL}},
    };
    TRY(options_parse(&line, argc, argv));
    if (line.helped)
        return NULL;
    if (line.operand_count)
        return error_usage("unexpected '%s'; the socket is given as --socket PATH",
                           line.operands[0]);
    return serve(&settings);
}
