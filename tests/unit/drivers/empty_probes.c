/*
 * empty-probes FILE COMMAND...
 *
 * Becomes the command, with the probes that `hotwick heap` would put on the file's allocator, but
 * with a BPF program that does nothing. For the benchmark: no tracker by uprobes can cost less.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/heap/allocators.h"
#include "capture/kernel/uprobe_links.h"

static int load_empty_program(bool is_multi)
{
    static const struct bpf_insn return_zero[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    struct bpf_prog_load_opts options = {
        .sz = sizeof(options),
        .expected_attach_type = is_multi ? (enum bpf_attach_type)UPROBE_MULTI_ATTACH_TYPE : 0,
    };
    return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", return_zero,
                         ARRAY_SIZE(return_zero), &options);
}

/* The probes stay for as long as this process does, across an exec too. */
static struct error *probe_self(const char *path)
{
    struct uprobe_request request = {.pid = getpid(), .is_multi = uprobe_has_multi_links()};
    int program = load_empty_program(request.is_multi);
    if (program < 0)
        return error_errno(-program, "cannot load a BPF program");
    request.program_fds[PROBE_HEAP] = request.program_fds[PROBE_HEAP_RETURN] = program;

    request.file_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (request.file_fd < 0)
        return error_errno(errno, "cannot open %s", path);
    AUTO_OBJECT struct object *object = NULL;
    TRY(object_open(request.file_fd, path, &object));

    CLEANUP(probe_plan_deinit) struct probe_plan plan = {0};
    allocators_plan(&(struct allocator_options){0}, object, &plan);
    if (!allocators_found(&plan))
        return error_new("%s has no allocator", path);
    request.probes = &plan.probes;

    AUTO_VECTOR int_vector fds = {0};
    AUTO_VECTOR int_vector refused = {0};
    TRY(uprobe_attach(&request, &fds, &refused));
    vector_for_each (fd, &fds)
        fcntl(*fd, F_SETFD, 0);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: empty-probes FILE COMMAND...\n", stderr);
        return STATUS_USAGE;
    }

    AUTO_ERROR struct error *error = probe_self(argv[1]);
    if (!error) {
        execvp(argv[2], argv + 2);
        error = error_errno(errno, "cannot run %s", argv[2]);
    }
    fprintf(stderr, "empty-probes: %s\n", error->message);
    return STATUS_FAILURE;
}
