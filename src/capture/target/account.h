/* The user whom root runs a command for: the caller of sudo, or one that an option names. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

/* All zeros is no account. */
struct account {
    char *name; /* the number, for a user whom the system does not list */
    char *home;
    uid_t user;
    gid_t group;
    VECTOR(gid_t) groups;
};

/* False unless hotwick is root and SUDO_UID is an id. Without SUDO_GID, `*group` is -1. */
bool account_sudo_ids(uid_t *user, gid_t *group);

/* `name` is a name or a number, or NULL for the caller of sudo. */
MUST_USE struct error *account_find(struct account *account, const char *name);
void account_deinit(struct account *account);

/* For a forked child: takes the user's ids and groups for good. Returns 0 or an errno. */
int account_become(const struct account *account);
/* For a forked child: sets HOME, USER and LOGNAME, and removes sudo's own variables. */
void account_set_environment(const struct account *account);
