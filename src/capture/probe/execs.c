#include "capture/probe/execs.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/probe/abi.h"

#define DEFAULT_PATH "/bin:/usr/bin"

enum {
    /* The kernel's limits for "#!". */
    MAX_INTERPRETERS = 5,
    MAX_SCRIPT_HEAD_BYTES = 256,
};

static unsigned long first_number(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoul(line + strlen(label), NULL, 10) : 0;
}

/* An O_PATH descriptor of what execveat() would find for the thread, or -1. */
static int open_as(pid_t tid, int folder_fd, const char *path)
{
    static const char *const own_folders[] = {"/proc/self/", "/proc/thread-self/"};
    for (size_t i = 0; i < ARRAY_SIZE(own_folders); i++) {
        if (text_has_prefix(path, own_folders[i])) {
            AUTO_FREE char *theirs = xformat("/proc/%d/%s", tid, path + strlen(own_folders[i]));
            return open(theirs, O_PATH | O_CLOEXEC);
        }
    }

    AUTO_FREE char *start = *path == '/'            ? xformat("/proc/%d/root", tid)
                            : folder_fd == AT_FDCWD ? xformat("/proc/%d/cwd", tid)
                                                    : xformat("/proc/%d/fd/%d", tid, folder_fd);
    AUTO_CLOSE int start_fd = open(start, O_PATH | O_CLOEXEC);
    if (start_fd < 0 || !*path)
        return file_take(&start_fd);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = *path == '/' ? RESOLVE_IN_ROOT : 0};
    int fd = (int)syscall(SYS_openat2, start_fd, path, &how, sizeof(how));

    /* That also fails while anything on the machine is being renamed or mounted. */
    return fd >= 0 ? fd : openat(start_fd, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
}

/* NULL if the file is no script. */
static char *read_interpreter(const char *link)
{
    char head[MAX_SCRIPT_HEAD_BYTES + 1] = "";
    AUTO_CLOSE int fd = -1;
    AUTO_ERROR struct error *error = file_open_regular(-1, link, &fd);
    if (error || read(fd, head, sizeof(head) - 1) < 0 || !text_has_prefix(head, "#!"))
        return NULL;
    const char *name = head + strlen("#!");
    name += strspn(name, " \t");
    return xstrndup(name, strcspn(name, " \t\n"));
}

static bool brings_privilege(pid_t tid, const char *link)
{
    struct stat file;
    struct statvfs mount;
    if (stat(link, &file) || !S_ISREG(file.st_mode) || statvfs(link, &mount) ||
        mount.f_flag & ST_NOSUID)
        return false;
    bool sets_user = file.st_mode & S_ISUID;
    bool sets_group = (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP);
    bool has_capabilities = getxattr(link, "security.capability", NULL, 0) > 0;
    if (!sets_user && !sets_group && !has_capabilities)
        return false;

    AUTO_BUFFER struct buffer contents = {0};
    const char *status = procfs_text(tid, "status", &contents);
    uid_t user = first_number(status, "\nUid:");
    if (has_capabilities && user)
        return true;
    return !first_number(status, "\nNoNewPrivs:") &&
           ((sets_user && file.st_uid != user) ||
            (sets_group && file.st_gid != first_number(status, "\nGid:")));
}

/* A script runs with its interpreter's privilege, not with its own. */
static char *privileged_name(pid_t tid, int folder_fd, const char *path, int depth)
{
    AUTO_CLOSE int fd = open_as(tid, folder_fd, path);
    if (fd < 0 || depth > MAX_INTERPRETERS)
        return NULL;

    struct descriptor_path link = descriptor_path(fd);
    AUTO_FREE char *interpreter = read_interpreter(link.text);
    if (interpreter)
        return privileged_name(tid, AT_FDCWD, interpreter, depth + 1);
    if (!brings_privilege(tid, link.text))
        return NULL;
    char name[PATH_MAX] = "";
    return xstrdup(readlink(link.text, name, sizeof(name) - 1) > 0 ? name : path);
}

static char *privileged_name_at(pid_t tid, int folder_fd, uint64_t address)
{
    /* This reads as far as the memory is mapped. */
    AUTO_FREE char *memory = xformat("/proc/%d/mem", tid);
    AUTO_CLOSE int fd = open(memory, O_RDONLY | O_CLOEXEC);
    char path[PATH_MAX + 1] = "";
    if (fd < 0 || pread(fd, path, PATH_MAX, (off_t)address) <= 0)
        return NULL;
    return privileged_name(tid, folder_fd, path, 0);
}

char *exec_privileged_program(pid_t tid, enum bpf_gate gate)
{
    struct user_regs_struct registers;
    struct iovec space = {&registers, sizeof(registers)};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &space) || space.iov_len != sizeof(registers))
        return NULL;

    const uint64_t all[] = {ABI_FIRST_ARGUMENTS(registers)};
    const uint64_t *arguments = all;
    if (gate == GATE_SYSCALL)
        gate = (int)*arguments++ == SYS_execve ? GATE_EXECVE : GATE_EXECVEAT;

    if (gate == GATE_FEXECVE)
        return privileged_name(tid, (int)arguments[0], "", 0);
    return gate == GATE_EXECVE ? privileged_name_at(tid, AT_FDCWD, arguments[0])
                               : privileged_name_at(tid, (int)arguments[0], arguments[1]);
}

static bool is_runnable(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_runnable(name) ? xstrdup(name) : NULL;

    AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: DEFAULT_PATH);
    char *rest = folders;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = xformat("%s/%s", *folder ? folder : ".", name);
        if (is_runnable(path))
            return TAKE(path);
    }
    return NULL;
}

char *exec_privileged_command(pid_t pid, const char *command)
{
    AUTO_FREE char *path = find_program(command);
    return path ? privileged_name(pid, AT_FDCWD, path, 0) : NULL;
}

bool exec_is_under_way(pid_t tid)
{
    AUTO_BUFFER struct buffer contents = {0};
    long number = strtol(procfs_text(tid, "syscall", &contents), NULL, 10);
    return number == SYS_execve || number == SYS_execveat;
}
