#include "preload/handover.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/board.h"
#include "preload/markers.h"
#include "preload/process.h"
#include "preload/program.h"
#include "preload/system_call.h"

/* The loader knows a file by its name, and the dot keeps this one apart from the program's own. */
static const char FD_FOLDER[] = "/proc/self/fd/./";

enum {
    FD_FOLDER_LENGTH = sizeof(FD_FOLDER) - 1,
    MAX_DIGITS = 10,
    MAX_PAIRING_TRIES = 16,
};

static char *write_number(char *text, unsigned number)
{
    if (number >= 10)
        text = write_number(text, number / 10);
    *text++ = (char)('0' + number % 10);
    *text = '\0';
    return text;
}

/* In another pid namespace, the number may be a stranger's. */
static bool reaches_keeper(int pid, char path[ENVIRONMENT_PATH_SIZE])
{
    write_number(stpcpy(write_number(stpcpy(path, "/proc/"), (unsigned)pid), "/fd/"),
                 PRELOAD_KEEPER_FD);
    struct stat status = {0};
    return !system_call(newfstatat, AT_FDCWD, path, &status, 0) &&
           status.st_dev == settings.device && status.st_ino == settings.inode;
}

/* The loader needs a free descriptor, or it prints an error. */
static bool can_open(const char *path)
{
    long fd = system_call(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && !system_call(close, fd);
}

/*
 * Any process of the target can write to the board. So its keeper is only for a process that cannot
 * reach the first one, and that can then reach no other user's either.
 */
static bool find_keeper(int offered_pid, char path[ENVIRONMENT_PATH_SIZE])
{
    return (reaches_keeper(settings.keeper_pid, path) || reaches_keeper(offered_pid, path)) &&
           can_open(path);
}

void handover_plan(struct handover *handover, enum preload_question question, const char *command,
                   bool searches, char *const *entries)
{
    *handover = (struct handover){HANDOVER_NONE};
    struct preload_slot asked = {.question = question};
    uint32_t answer = command ? process_ask(&asked) : 0;
    /* The kernel looks at the path first: it may be a bad pointer, or too long. */
    if (!(answer & PRELOAD_MAY_CALL) ||
        (!searches && system_call(faccessat, AT_FDCWD, command, X_OK)))
        return;

    handover->program = scratch_new(PATH_MAX);
    char *program = handover->program.memory;
    if (!program || (searches && !program_find(command, program)))
        return;
    if (!searches)
        stpcpy(program, command);

    handover->surely_starts = program_surely_starts(program);
    bool would_load = !program_obstacle(program, environment_preloaded(entries));
    if (!(answer & PRELOAD_MAY_HAND_OVER) || !environment_room(entries) ||
        !find_keeper(asked.keeper_pid, handover->keeper))
        *handover->keeper = '\0';
    handover->way = would_load && *handover->keeper ? HANDOVER_LIBRARY : HANDOVER_ALONE;
}

void handover_deinit(struct handover *handover)
{
    scratch_deinit(&handover->program);
}

static void close_pair(long library, long shared)
{
    if (library >= 0)
        system_call(close, library);
    if (shared >= 0)
        system_call(close, shared);
}

void handover_close(int fd)
{
    close_pair(fd, fd + 1);
}

/* Another process of the keeper's user could have changed its descriptors. */
static bool is_file(long fd, uint64_t inode)
{
    struct stat status = {0};
    return !system_call(fstat, fd, &status) && status.st_dev == settings.device &&
           status.st_ino == inode;
}

int handover_open(const struct handover *handover, char name[ENVIRONMENT_PATH_SIZE])
{
    char *end = stpcpy(name, handover->keeper);
    long library = system_call(openat, AT_FDCWD, name, O_RDONLY);
    end[-1]++;
    long shared = system_call(openat, AT_FDCWD, name, O_RDWR);

    /* The name has room for one number, so the two must be neighbours. */
    for (int i = 0; i < MAX_PAIRING_TRIES && library >= 0 && shared >= 0 && shared != library + 1;
         i++) {
        long moved_library = system_call(fcntl, library, F_DUPFD, shared);
        long moved_shared = system_call(fcntl, shared, F_DUPFD, moved_library);
        close_pair(library, shared);
        library = moved_library;
        shared = moved_shared;
    }

    handover_fd_path((int)library, "", name, ENVIRONMENT_PATH_SIZE);
    if (shared == library + 1 && is_file(library, settings.inode) &&
        is_file(shared, settings.board_inode) && can_open(name))
        return (int)library;
    close_pair(library, shared);
    return -1;
}

void handover_announce_alone(const struct handover *handover)
{
    long fd = system_call(openat, AT_FDCWD, handover->program.memory, O_PATH | O_CLOEXEC);
    process_ask(&(struct preload_slot){.question = PRELOAD_WILL_EXEC_ALONE, .program_fd = (int)fd});
    close_pair(fd, -1);
}

bool handover_fd_path(int fd, const char *relative, char *path, size_t size)
{
    if (fd < 0 || FD_FOLDER_LENGTH + MAX_DIGITS + strlen("/") + strlen(relative) >= size)
        return false;
    char *end = write_number(stpcpy(path, FD_FOLDER), (unsigned)fd);
    if (*relative)
        stpcpy(stpcpy(end, "/"), relative);
    return true;
}

bool handover_receive(const char *name)
{
    if (strncmp(name, FD_FOLDER, FD_FOLDER_LENGTH) != 0) {
        board_map_from_keeper(name);
        return true;
    }

    int fd = 0;
    for (const char *digit = name + FD_FOLDER_LENGTH; *digit; digit++)
        fd = fd * 10 + *digit - '0';
    system_call(close, fd);
    board_map(fd + 1);
    return false;
}
