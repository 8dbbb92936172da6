#include "broker/peer.h"

#include <errno.h>
#include <stdio.h>

#include "broker/wire.h"

void peer_log(const struct peer *peer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvformat(format, arguments);
    va_end(arguments);

    AUTO_FREE char *line = xformat("uid %u, pid %d: %s", peer->ids.uid, peer->ids.pid, text);
    peer->options->log(line);
}

void peer_set_error(struct broker_reply *reply, const struct error *error)
{
    reply->code = error->code ?: EINVAL;
    snprintf(reply->text, sizeof(reply->text), "%s", error->message);
}

bool peer_refuse(const struct peer *peer, const char *what, const struct error *error)
{
    peer_log(peer, "refused %s: %s", what, error->message);
    struct broker_reply reply = {.version = BROKER_VERSION};
    peer_set_error(&reply, error);
    return wire_send(peer->fd, &reply, sizeof(reply), NULL);
}
