/* A client as the broker sees it: who it is, and how it is answered. */
#pragma once

#include <sys/socket.h>

#include "broker/protocol.h"
#include "broker/server.h"

struct peer {
    const struct broker_options *options;
    int fd;
    struct ucred ids; /* as the listener's namespaces have them */
};

void peer_log(const struct peer *peer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts the error's code and text into the reply. */
void peer_set_error(struct broker_reply *reply, const struct error *error);
/* Logs that `what` was refused, and tells the client why. False if the client does not listen. */
bool peer_refuse(const struct peer *peer, const char *what, const struct error *error);
