#include "broker/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(WIRE_MAX_FDS * sizeof(int))];
};

void wire_fds_close(struct wire_fds *fds)
{
    while (fds->count)
        file_close(&fds->items[--fds->count]);
}

struct error *wire_address(const char *path, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof(address->sun_path))
        return error_new("a socket's path may have at most %zu bytes",
                         sizeof(address->sun_path) - 1);
    memcpy(address->sun_path, path, strlen(path));
    return NULL;
}

bool wire_send(int socket_fd, const void *message, size_t size, const struct wire_fds *fds)
{
    union control control = {.bytes = {0}};
    struct msghdr header = {.msg_iov = &(struct iovec){(void *)message, size}, .msg_iovlen = 1};
    if (fds && fds->count) {
        size_t bytes = fds->count * sizeof(int);
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), fds->items, bytes);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(bytes);
    }
    return sendmsg(socket_fd, &header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

static void take_fds(const struct cmsghdr *part, struct wire_fds *fds)
{
    for (size_t at = 0; CMSG_LEN(at) < part->cmsg_len; at += sizeof(int)) {
        int fd;
        memcpy(&fd, CMSG_DATA(part) + at, sizeof(fd));
        if (fds->count < WIRE_MAX_FDS) {
            fds->items[fds->count++] = fd;
        } else {
            fds->has_excess = true;
            close(fd);
        }
    }
}

ssize_t wire_receive(int socket_fd, void *message, size_t size, struct wire_fds *fds)
{
    union control control;
    struct msghdr header = {.msg_iov = &(struct iovec){message, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof(control)};
    *fds = (struct wire_fds){0};
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &header, MSG_CMSG_CLOEXEC | MSG_TRUNC));
    if (got < 0)
        return got;

    fds->has_excess = header.msg_flags & MSG_CTRUNC;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part)) {
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS)
            take_fds(part, fds);
    }
    return got;
}
