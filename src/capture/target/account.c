#include "capture/target/account.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_ID UINT32_MAX

enum {
    USUAL_GROUP_COUNT = 32
};

/* NO_ID unless it is all digits. The kernel reads that id as "leave it as it is". */
static uint32_t parse_id(const char *text)
{
    if (!text || !*text || text[strspn(text, "0123456789")])
        return NO_ID;
    unsigned long long id = strtoull(text, NULL, 10);
    return MIN(id, NO_ID);
}

bool account_sudo_ids(uid_t *user, gid_t *group)
{
    *user = parse_id(getenv("SUDO_UID"));
    *group = parse_id(getenv("SUDO_GID"));
    return !geteuid() && *user != NO_ID;
}

static void take_entry(struct account *account, const struct passwd *entry, gid_t group)
{
    *account = (struct account){.name = xstrdup(entry->pw_name),
                                .home = xstrdup(entry->pw_dir),
                                .user = entry->pw_uid,
                                .group = group == NO_ID ? entry->pw_gid : group};
    gid_t own_group = entry->pw_gid;
    int count = USUAL_GROUP_COUNT;
    do {
        vector_resize(&account->groups, count);
        getgrouplist(account->name, own_group, account->groups.items, &count);
    } while ((size_t)count > account->groups.count);
    account->groups.count = count;
}

static struct error *find_caller(struct account *account)
{
    uid_t user;
    gid_t group;
    if (!account_sudo_ids(&user, &group))
        return error_new("SUDO_UID %s, so it is not known who called sudo; start hotwick with "
                         "sudo, or give --as-user=NAME",
                         getenv("SUDO_UID") ? "is no user's id" : "is not set");
    if (group == NO_ID && getenv("SUDO_GID"))
        return error_new("SUDO_GID is no group's id; give --as-user=NAME");

    const struct passwd *entry = getpwuid(user);
    if (entry)
        take_entry(account, entry, group);
    else if (group == NO_ID)
        return error_new("user %u is unknown, and SUDO_GID is not set; give --as-user=NAME", user);
    else
        *account = (struct account){
            .name = xformat("%u", user), .home = xstrdup("/"), .user = user, .group = group};
    return NULL;
}

struct error *account_find(struct account *account, const char *name)
{
    if (geteuid())
        return error_new("only root can start a command as another user; run hotwick with sudo");
    if (!name)
        return find_caller(account);

    const struct passwd *entry = getpwnam(name);
    if (!entry && parse_id(name) != NO_ID)
        entry = getpwuid(parse_id(name));
    if (!entry)
        return error_new("there is no such user; 'getent passwd' lists them");
    take_entry(account, entry, NO_ID);
    return NULL;
}

void account_deinit(struct account *account)
{
    free(account->name);
    free(account->home);
    vector_deinit(&account->groups);
    *account = (struct account){0};
}

int account_become(const struct account *account)
{
    if (setgroups(account->groups.count, account->groups.items) ||
        setresgid(account->group, account->group, account->group) ||
        setresuid(account->user, account->user, account->user))
        return errno;

    /* A change of user leaves the inheritable set, and under some securebits all of them. */
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return account->user && syscall(SYS_capset, &header, none) ? errno : 0;
}

void account_set_environment(const struct account *account)
{
    static const char *const of_sudo[] = {"SUDO_UID",     "SUDO_GID",  "SUDO_USER",
                                          "SUDO_COMMAND", "SUDO_HOME", "SUDO_TTY"};
    for (size_t i = 0; i < ARRAY_SIZE(of_sudo); i++)
        unsetenv(of_sudo[i]);
    setenv("HOME", account->home, true);
    setenv("USER", account->name, true);
    setenv("LOGNAME", account->name, true);
}
