/* System calls are raw: other preloads may wrap the C functions, and threads cancel in them. */
#include "preload/program.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/system_call.h"

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#endif

enum {
    MAX_INTERPRETERS = 5, /* the kernel's limits on #! */
    FIRST_LINE_SIZE = 256,
    MAX_SEGMENTS = 128,
    MAX_DYNAMIC_ENTRIES = 1024,
};

static const char DEFAULT_PATH[] = "/bin:/usr/bin";
static const char UNREADABLE[] = "cannot be read";
static const char SANITIZED[] = "uses a sanitizer, which must be loaded first";

struct elf_file {
    int fd;
    Elf64_Ehdr header;
};

static bool is_regular(const char *path, struct stat *status)
{
    return !system_call(newfstatat, AT_FDCWD, path, status, 0) && S_ISREG(status->st_mode);
}

/* As execvp reads it. A shell may have a getenv of its own. */
static const char *search_path(void)
{
    static const char name[] = "PATH=";
    for (char **entry = environ; entry && *entry; entry++) {
        if (!strncmp(*entry, name, strlen(name)))
            return *entry + strlen(name);
    }
    return NULL;
}

bool program_find(const char *command, char path[PATH_MAX])
{
    const char *folders = strchr(command, '/') ? "" : search_path();
    size_t command_size = strlen(command) + 1;
    for (const char *folder = folders ? folders : DEFAULT_PATH;; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + 1 + command_size <= PATH_MAX) {
            memcpy(path, folder, length);
            path[length] = '/';
            memcpy(path + length + (length > 0), command, command_size);
            struct stat status = {0};
            if (is_regular(path, &status) && !system_call(faccessat, AT_FDCWD, path, X_OK))
                return true;
        }
        folder += length;
        if (!*folder)
            return false;
    }
}

bool program_is_relative(const char *command, bool searches)
{
    if (!searches || strchr(command, '/'))
        return *command != '/';

    const char *folder = search_path();
    while (folder && *folder == '/') {
        folder = strchr(folder, ':');
        folder = folder ? folder + 1 : NULL;
    }
    return folder;
}

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return system_call(pread64, fd, bytes, size, offset) == (long)size;
}

static void read_text(int fd, char text[FIRST_LINE_SIZE], uint64_t offset)
{
    memset(text, 0, FIRST_LINE_SIZE);
    read_at(fd, text, FIRST_LINE_SIZE - 1, offset);
}

/* The first of this type, or with an `address`, the one that holds it. */
static bool find_segment(const struct elf_file *file, uint32_t type, uint64_t address,
                         Elf64_Phdr *segment)
{
    for (size_t i = 0; i < file->header.e_phnum && i < MAX_SEGMENTS; i++) {
        *segment = (Elf64_Phdr){0};
        if (!read_at(file->fd, segment, sizeof(*segment),
                     file->header.e_phoff + i * sizeof(*segment)))
            return false;
        if (segment->p_type == type && (!address || address - segment->p_vaddr < segment->p_filesz))
            return true;
    }
    return false;
}

static bool read_dynamic(int fd, const Elf64_Phdr *dynamic, size_t index, Elf64_Dyn *entry)
{
    return index < MAX_DYNAMIC_ENTRIES &&
           read_at(fd, entry, sizeof(*entry), dynamic->p_offset + index * sizeof(*entry)) &&
           entry->d_tag != DT_NULL;
}

static bool names_sanitizer(const char *text)
{
    static const char *const runtimes[] = {"libasan.", "libtsan.", "liblsan.", "libhwasan.",
                                           "libclang_rt."};
    for (size_t i = 0; i < sizeof(runtimes) / sizeof(*runtimes); i++) {
        if (strstr(text, runtimes[i]))
            return true;
    }
    return false;
}

static bool names_c_library(const char *name)
{
    return !strncmp(name, "libc.", strlen("libc."));
}

static bool needs_library(const struct elf_file *file, bool (*matches)(const char *name))
{
    Elf64_Phdr dynamic;
    Elf64_Phdr segment;
    Elf64_Dyn entry = {0};
    uint64_t strings = 0;
    if (!find_segment(file, PT_DYNAMIC, 0, &dynamic))
        return false;
    for (size_t i = 0; !strings && read_dynamic(file->fd, &dynamic, i, &entry); i++)
        strings = entry.d_tag == DT_STRTAB ? entry.d_un.d_ptr : 0;
    if (!strings || !find_segment(file, PT_LOAD, strings, &segment))
        return false;

    for (size_t i = 0; read_dynamic(file->fd, &dynamic, i, &entry); i++) {
        if (entry.d_tag != DT_NEEDED)
            continue;
        char name[FIRST_LINE_SIZE];
        read_text(file->fd, name, strings - segment.p_vaddr + segment.p_offset + entry.d_un.d_val);
        if (matches(name))
            return true;
    }
    return false;
}

static const char *elf_obstacle(int fd)
{
    struct elf_file file = {.fd = fd};
    if (!read_at(fd, &file.header, sizeof(file.header), 0) ||
        strncmp((const char *)file.header.e_ident, ELFMAG, SELFMAG) != 0)
        return "is neither an ELF file nor a script with #!";
    if (file.header.e_ident[EI_CLASS] != ELFCLASS64 || file.header.e_machine != OWN_MACHINE)
        return "is built for another architecture";

    Elf64_Phdr segment;
    if (!find_segment(&file, PT_INTERP, 0, &segment))
        return "is linked statically";
    char loader[FIRST_LINE_SIZE];
    read_text(fd, loader, segment.p_offset);
    if (!strstr(loader, "/ld-linux") && !strstr(loader, "/ld-musl"))
        return "uses a C library other than glibc and musl";
    if (!needs_library(&file, names_c_library))
        return "is linked to no C library";
    return needs_library(&file, names_sanitizer) ? SANITIZED : NULL;
}

static bool take_interpreter(int fd, char path[PATH_MAX])
{
    char line[FIRST_LINE_SIZE];
    read_text(fd, line, 0);
    if (line[0] != '#' || line[1] != '!')
        return false;
    char *name = line + 2 + strspn(line + 2, " \t");
    name[strcspn(name, " \t\n")] = '\0';
    memcpy(path, name, strlen(name) + 1);
    return true;
}

static bool has_other_effective_ids(void)
{
    return system_call(getuid, 0) != system_call(geteuid, 0) ||
           system_call(getgid, 0) != system_call(getegid, 0);
}

/* Closing a file ends the process's POSIX locks on it, so a locked one stays open, once. */
static struct {
    uint64_t device;
    uint64_t inode;
} locked;

static int open_program(const char *path)
{
    struct stat status = {0};
    if (!is_regular(path, &status) ||
        (status.st_dev == locked.device && status.st_ino == locked.inode))
        return -1;
    return (int)system_call(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void close_program(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    struct stat status = {0};
    if (system_call(fcntl, fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK ||
        lock.l_pid != system_call(getpid, 0) || system_call(fstat, fd, &status)) {
        system_call(close, fd);
        return;
    }
    locked.device = status.st_dev;
    locked.inode = status.st_ino;
}

static bool has_loader_if_needed(const struct elf_file *file)
{
    Elf64_Phdr segment;
    char loader[FIRST_LINE_SIZE];
    if (!find_segment(file, PT_INTERP, 0, &segment))
        return true;
    read_text(file->fd, loader, segment.p_offset);
    return !system_call(faccessat, AT_FDCWD, loader, X_OK);
}

bool program_surely_starts(const char *path)
{
    bool depends_on_process = !strncmp(path, "/proc/", strlen("/proc/")) ||
                              !strncmp(path, "/dev/fd/", strlen("/dev/fd/"));
    struct elf_file file = {.fd = depends_on_process ? -1 : open_program(path)};
    if (file.fd < 0)
        return false;
    bool starts = read_at(file.fd, &file.header, sizeof(file.header), 0) &&
                  !strncmp((const char *)file.header.e_ident, ELFMAG, SELFMAG) &&
                  file.header.e_machine == OWN_MACHINE && has_loader_if_needed(&file);
    close_program(file.fd);
    return starts;
}

const char *program_obstacle(char path[PATH_MAX], const char *preloaded)
{
    if (preloaded && names_sanitizer(preloaded))
        return SANITIZED;
    if (has_other_effective_ids())
        return "would run with another effective user or group";

    for (unsigned depth = 0; depth <= MAX_INTERPRETERS; depth++) {
        struct stat status = {0};
        if (!is_regular(path, &status))
            return UNREADABLE;
        if (status.st_mode & (S_ISUID | S_ISGID))
            return "is set-uid or set-gid";
        if (system_call(getxattr, path, "security.capability", NULL, 0L) > 0)
            return "has file capabilities";

        int fd = open_program(path);
        if (fd < 0)
            return UNREADABLE;
        bool is_script = take_interpreter(fd, path);
        const char *obstacle = is_script ? NULL : elf_obstacle(fd);
        close_program(fd);
        if (!is_script)
            return obstacle;
    }
    return "has too many levels of #!";
}
