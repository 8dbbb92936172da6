/*
 * One request to a worker in this process: a byte of flags, then the request. The linker replaces
 * each function that would ask the kernel for something by a refusal (meson.build).
 */
#include <errno.h>

#include "base/file.h"
#include "broker/worker.h"
#include "fuzz.h"

enum {
    FD_COUNT_MASK = 0x3,
    HAS_PROGRAMS = 1 << 2,
    KEEPS_SIZE = 1 << 3,      /* otherwise zeros fill the request, or it is cut */
    KEEPS_LAYOUT_ID = 1 << 4, /* otherwise a BROKER_LOAD gets the right one */
    NO_SUCH_FD = INT32_MAX,
};

struct error *fuzz_refuse(void);
struct error *fuzz_refuse(void)
{
    return error_errno(EPERM, "a fuzzer is granted nothing");
}

static void send_request(int socket_fd, uint8_t flags, struct bytes contents)
{
    struct broker_request request = {0};
    if (!(flags & KEEPS_SIZE)) {
        if (contents.size)
            memcpy(&request, contents.data, MIN(contents.size, sizeof(request)));
        if (request.kind == BROKER_LOAD && !(flags & KEEPS_LAYOUT_ID))
            request.load.layout_id = broker_layout_id;
        contents = (struct bytes){(const uint8_t *)&request, sizeof(request)};
    }

    CLEANUP(wire_fds_close) struct wire_fds fds = {0};
    while (fds.count < (flags & FD_COUNT_MASK))
        fds.items[fds.count++] = fuzz_file((struct bytes){0});
    REQUIRE(wire_send(socket_fd, contents.data, MIN(contents.size, 2 * sizeof(request)), &fds));
}

static void check_reply(int socket_fd)
{
    struct broker_reply reply;
    CLEANUP(wire_fds_close) struct wire_fds fds = {0};
    REQUIRE(wire_receive(socket_fd, &reply, sizeof(reply), &fds) == sizeof(reply));
    REQUIRE(reply.version == BROKER_VERSION && memchr(reply.text, 0, sizeof(reply.text)));
    REQUIRE(!reply.code || (reply.text[0] && !fds.count));

    /* A list of no sleeping threads is all that can be had. */
    REQUIRE(!fds.count || (fds.count == 1 && !lseek(fds.items[0], 0, SEEK_END)));
}

static void pretend_to_load(struct bpf_programs *programs)
{
    programs->object = (struct bpf_object *)programs;
    programs->kprobe_fd = programs->tracepoint_fd = programs->token_addresses_fd = NO_SUCH_FD;
    for (size_t i = 0; i < PROBE_PROGRAM_COUNT; i++)
        programs->probe_fds[i] = i ? NO_SUCH_FD : -1;
}

void fuzz_broker(struct bytes input)
{
    int ends[2];
    if (!input.size)
        return;
    REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
    AUTO_CLOSE int client_fd = ends[0];
    AUTO_CLOSE int worker_fd = ends[1];

    struct broker_options options = {.log = fuzz_touch_text};
    struct peer peer = {&options, worker_fd, {getpid(), getuid(), getgid()}};
    struct worker worker = {.peer = &peer, .max_descriptors = BROKER_MAX_DESCRIPTORS};
    uint8_t flags = input.data[0];
    if (flags & HAS_PROGRAMS)
        pretend_to_load(&worker.programs);

    send_request(client_fd, flags, bytes_slice(input, 1, input.size - 1));
    if (worker_serve_request(&worker))
        check_reply(client_fd);
    REQUIRE(!worker.leases.descriptors && !worker.lent_map_ids.count);
}
