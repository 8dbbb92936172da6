/*
 * encode-requests PROTOCOL FILE [KEY=VALUE...]
 *
 * Prints the requests that the agent would make of a recording: for each, a line of its address,
 * content type, samples and body's size, and then the body.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "format/resource.h"
#include "profile/reader.h"
#include "push/protocol.h"

static void print_request(const struct push_request *request)
{
    printf("%s?%s %s %" PRIu64 " %zu\n", request->path, request->query ?: "", request->content_type,
           request->samples, request->body.size);
    fwrite(request->body.data, 1, request->body.size, stdout);
}

int main(int argc, char **argv)
{
    const struct push_protocol *protocol = push_protocols;
    while (argc > 2 && protocol->name && strcmp(protocol->name, argv[1]) != 0)
        protocol++;
    int fd = argc > 2 && protocol->name ? open(argv[2], O_RDONLY | O_CLOEXEC) : -1;

    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    CLEANUP(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings);
    AUTO_ERROR struct error *error = fd < 0 ? error_new("give a protocol and a readable file")
                                            : profile_read(&profile, fd, argv[2], &warnings);
    if (error) {
        fprintf(stderr, "encode-requests: %s\n", error->message);
        return STATUS_FAILURE;
    }

    struct resource_options resource = {0};
    for (int i = 3; i < argc; i++) {
        const char *key = strsep(&argv[i], "=");
        resource_labels_put(&resource.labels, key, argv[i] ?: "");
    }

    AUTO_VECTOR push_requests requests = {0};
    protocol->encode(&profile, &resource, &requests);
    vector_for_each (request, &requests) {
        print_request(request);
        push_request_deinit(request);
    }
    resource_labels_release(&resource.labels);
    return 0;
}
