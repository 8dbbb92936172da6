/* One message with its descriptors, over a SOCK_SEQPACKET socket. */
#pragma once

#include <sys/un.h>

#include "base/error.h"

enum {
    WIRE_MAX_FDS = 4
};

struct wire_fds {
    int items[WIRE_MAX_FDS];
    size_t count;
    bool has_excess; /* more came than fit, or than this process may open */
};

void wire_fds_close(struct wire_fds *fds);

MUST_USE struct error *wire_address(const char *path, struct sockaddr_un *address);

/* Never blocks. `fds` may be NULL, and stays the caller's. False with errno set if it fails. */
bool wire_send(int socket_fd, const void *message, size_t size, const struct wire_fds *fds);
/* Returns the size that was sent, which may be more than `size`; or -1 with errno set. */
ssize_t wire_receive(int socket_fd, void *message, size_t size, struct wire_fds *fds);
