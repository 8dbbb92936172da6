/* The listener reads nothing from a client: all that it knows of one comes from the kernel. */
#include "broker/server.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "broker/worker.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

enum {
    CLOSE_PATIENCE_US = 1000
};

struct child {
    pid_t pid;
    uid_t user;
};

struct server {
    const struct broker_options *options;
    int child_signal_fd;
    int namespace_fd; /* its own pid namespace */
    int lifeline[2];  /* a pipe that hangs up on the workers when the listener ends */
    VECTOR(struct child) children;
};

static bool contains(const id_vector *ids, id_t id)
{
    vector_for_each (each, ids) {
        if (*each == id)
            return true;
    }
    return false;
}

static bool is_allowed(const struct broker_options *options, const struct peer *peer)
{
    if (contains(&options->users, peer->ids.uid) || contains(&options->groups, peer->ids.gid))
        return true;

    socklen_t size = NGROUPS_MAX * sizeof(gid_t);
    AUTO_FREE gid_t *groups = xmalloc(size);
    if (getsockopt(peer->fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
        return false;
    for (size_t i = 0; i < size / sizeof(gid_t); i++) {
        if (contains(&options->groups, groups[i]))
            return true;
    }
    return false;
}

static struct error *admit(const struct server *server, const struct peer *peer)
{
    if (!is_allowed(server->options, peer))
        return error_new("uid %u is not allowed; join a group that the broker allows, or have it "
                         "started with --allow-user",
                         peer->ids.uid);
    if (!peer->ids.pid)
        return error_new("the client is outside the broker's pid namespace");

    size_t own = 0;
    vector_for_each (child, &server->children)
        own += child->user == peer->ids.uid;
    if (own >= BROKER_MAX_CLIENTS_PER_USER)
        return error_new("a user may have at most %d connections", BROKER_MAX_CLIENTS_PER_USER);
    if (server->children.count >= BROKER_MAX_CLIENTS)
        return error_new("it serves at most %d connections", BROKER_MAX_CLIENTS);
    return NULL;
}

/* Before Linux 6.5 there is only the pid. The worker checks whose process that has led to. */
static int open_peer(const struct peer *peer)
{
    int fd;
    if (!getsockopt(peer->fd, SOL_SOCKET, SO_PEERPIDFD, &fd, &(socklen_t){sizeof(fd)}))
        return fd;
    return errno == ENOPROTOOPT ? (int)syscall(SYS_pidfd_open, peer->ids.pid, 0) : -1;
}

/* A perf event reports pids as its opener's namespace has them, so the worker is born there. */
static struct error *start_worker(struct server *server, struct peer *peer)
{
    AUTO_CLOSE int process_fd = open_peer(peer);
    if (process_fd < 0 || setns(process_fd, CLONE_NEWPID))
        return error_errno(errno, "cannot enter the client's pid namespace");

    pid_t pid = fork();
    if (!pid) {
        close(server->options->listen_fd);
        close(server->child_signal_fd);
        close(server->namespace_fd);
        close(server->lifeline[1]);
        worker_run(peer, process_fd, server->lifeline[0]);
        _exit(0);
    }

    struct error *error = pid < 0 ? error_errno(errno, "cannot start a worker") : NULL;
    if (!error)
        vector_push(&server->children, (struct child){pid, peer->ids.uid});
    /* This may fail in a container, and need not work: each fork follows a setns() of its own. */
    setns(server->namespace_fd, CLONE_NEWPID);
    return error;
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* Unread messages may hold descriptors that linger when they are closed, until a signal comes. */
static void close_promptly(int fd)
{
    ualarm(CLOSE_PATIENCE_US, CLOSE_PATIENCE_US);
    close(fd);
    ualarm(0, 0);
}

static void accept_client(struct server *server)
{
    struct peer peer = {.options = server->options,
                        .fd = accept4(server->options->listen_fd, NULL, NULL, SOCK_CLOEXEC)};
    if (peer.fd < 0)
        return;

    if (!getsockopt(peer.fd, SOL_SOCKET, SO_PEERCRED, &peer.ids, &(socklen_t){sizeof(peer.ids)})) {
        AUTO_ERROR struct error *error = admit(server, &peer) ?: start_worker(server, &peer);
        if (error)
            peer_refuse(&peer, "a connection", error);
    }
    close_promptly(peer.fd);
}

static void reap(struct server *server)
{
    for (struct signalfd_siginfo info; read(server->child_signal_fd, &info, sizeof(info)) > 0;)
        continue;
    for (size_t i = server->children.count; i-- > 0;) {
        if (waitpid(server->children.items[i].pid, NULL, WNOHANG))
            server->children.items[i] = server->children.items[--server->children.count];
    }
}

static void server_deinit(struct server *server)
{
    file_close(&server->child_signal_fd);
    file_close(&server->namespace_fd);
    file_close(&server->lifeline[0]);
    file_close(&server->lifeline[1]);
    vector_deinit(&server->children);
}

struct error *broker_serve(const struct broker_options *options)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGALRM, do_nothing);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    CLEANUP(server_deinit)
    struct server server = {.options = options,
                            .child_signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                            .namespace_fd = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC),
                            .lifeline = {-1, -1}};
    if (server.child_signal_fd < 0 || server.namespace_fd < 0 || pipe2(server.lifeline, O_CLOEXEC))
        return error_errno(errno, "cannot prepare for clients");

    for (;;) {
        struct pollfd fds[] = {{options->stop_fd, POLLIN, 0},
                               {server.child_signal_fd, POLLIN, 0},
                               {options->listen_fd, POLLIN, 0}};
        if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
            return error_errno(errno, "cannot wait for clients");
        if (fds[0].revents)
            return NULL;
        if (fds[1].revents)
            reap(&server);
        if (fds[2].revents)
            accept_client(&server);
    }
}
