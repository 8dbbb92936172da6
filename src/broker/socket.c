/* The socket that the broker listens on. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"
#include "broker/server.h"
#include "broker/wire.h"

enum {
    FIRST_INHERITED_FD = 3
};

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static struct error *remove_if_stale(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status))
        return NULL;
    if (!S_ISSOCK(status.st_mode))
        return error_new("it exists and is no socket");

    AUTO_CLOSE int fd = new_socket();
    if (!connect(fd, (const struct sockaddr *)address, sizeof(*address)) || errno != ECONNREFUSED)
        return error_new("another program listens there");
    return unlink(address->sun_path) ? error_errno(errno, "cannot remove the old socket") : NULL;
}

struct error *broker_listen(const char *path, int *fd)
{
    struct sockaddr_un address;
    TRY(wire_address(path, &address));
    TRY(remove_if_stale(&address));

    /* Open to all, so that a user who is not allowed can be told so. */
    AUTO_CLOSE int opened = new_socket();
    mode_t mask = umask(S_IXUSR | S_IXGRP | S_IXOTH);
    bool is_bound = opened >= 0 && !bind(opened, (struct sockaddr *)&address, sizeof(address));
    umask(mask);
    if (!is_bound || listen(opened, SOMAXCONN))
        return error_errno(errno, "cannot make the socket");
    *fd = file_take(&opened);
    return NULL;
}

static long number_in(const char *variable)
{
    return strtol(getenv(variable) ?: "0", NULL, 10);
}

static int socket_option(int fd, int name)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof(value)}) ? -1 : value;
}

struct error *broker_inherit_socket(int *fd)
{
    *fd = -1;
    if (number_in("LISTEN_PID") != getpid())
        return NULL;

    if (number_in("LISTEN_FDS") != 1 || socket_option(FIRST_INHERITED_FD, SO_DOMAIN) != AF_UNIX ||
        socket_option(FIRST_INHERITED_FD, SO_TYPE) != SOCK_SEQPACKET ||
        socket_option(FIRST_INHERITED_FD, SO_ACCEPTCONN) != 1 ||
        fcntl(FIRST_INHERITED_FD, F_SETFL, O_NONBLOCK))
        return error_new(
            "the socket unit must have one ListenSequentialPacket= path, and Accept=no");
    *fd = FIRST_INHERITED_FD;
    return NULL;
}
