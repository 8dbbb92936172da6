#include "broker/leases.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "broker/protocol.h"

struct error *leases_init(struct leases *leases)
{
    *leases =
        (struct leases){.epoll_fd = epoll_create1(EPOLL_CLOEXEC), .closer = uprobe_closer_new()};
    return leases->epoll_fd < 0 ? error_errno(errno, "cannot wait for leases") : NULL;
}

static void end_lease(struct leases *leases, int socket_fd, struct lease *lease)
{
    leases->descriptors -= lease->fds.count + 1;
    leases->uprobes -= lease->uprobes;
    leases->kernel_probes -= lease->kernel_probes;
    uprobe_closer_add(leases->closer, &lease->fds);
    free(lease);
    close(socket_fd);
}

void leases_deinit(struct leases *leases)
{
    table_for_each (entry, &leases->by_socket)
        end_lease(leases, (int)entry->key, entry->pointer);
    table_deinit(&leases->by_socket);
    uprobe_closer_free(TAKE(leases->closer));
    file_close(&leases->epoll_fd);
}

void leases_end_uprobes(struct leases *leases, pid_t pid)
{
    AUTO_VECTOR int_vector sockets = {0};
    table_for_each (entry, &leases->by_socket) {
        if (((const struct lease *)entry->pointer)->probed_pid == pid)
            vector_push(&sockets, (int)entry->key);
    }
    vector_for_each (fd, &sockets) {
        end_lease(leases, *fd, table_get_pointer(&leases->by_socket, *fd));
        table_remove(&leases->by_socket, *fd);
    }
    if (!leases->closer)
        return;
    uprobe_closer_free(leases->closer);
    leases->closer = uprobe_closer_new();
}

struct error *leases_add(struct leases *leases, struct lease *lease, int *client_fd)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return error_errno(errno, "cannot make a lease");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    struct epoll_event event = {.events = EPOLLIN, .data.fd = ours};
    if (epoll_ctl(leases->epoll_fd, EPOLL_CTL_ADD, ours, &event))
        return error_errno(errno, "cannot watch a lease");

    leases->descriptors += lease->fds.count + 1;
    leases->uprobes += lease->uprobes;
    leases->kernel_probes += lease->kernel_probes;
    table_set_pointer(&leases->by_socket, file_take(&ours), xmemdup(lease, sizeof(*lease)));
    *lease = (struct lease){0};
    *client_fd = file_take(&theirs);
    return NULL;
}

void leases_serve(struct leases *leases)
{
    struct epoll_event event;
    if (epoll_wait(leases->epoll_fd, &event, 1, 0) != 1)
        return;

    int fd = event.data.fd;
    struct lease *lease = table_get_pointer(&leases->by_socket, fd);
    uint8_t command;
    if (recv(fd, &command, sizeof(command), MSG_DONTWAIT) == sizeof(command) &&
        command <= LEASE_ENABLE) {
        perf_events_enable(&lease->fds, command == LEASE_ENABLE);
        send(fd, &command, sizeof(command), MSG_DONTWAIT | MSG_NOSIGNAL);
        return;
    }
    table_remove(&leases->by_socket, fd);
    end_lease(leases, fd, lease);
}

void leases_sampled_threads(const struct leases *leases, struct table *tids)
{
    table_for_each (entry, &leases->by_socket) {
        const struct lease *lease = entry->pointer;
        if (lease->sampled_tid)
            table_set(tids, lease->sampled_tid, true);
    }
}
