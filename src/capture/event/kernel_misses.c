#include "capture/event/kernel_misses.h"

#include <bpf/bpf.h>

enum {
    LINK_OF_KPROBE = 3 /* BPF_PERF_EVENT_KPROBE */
};

/* struct bpf_link_info for a perf event, which the headers before Linux 6.7 lack. */
struct perf_link_info {
    uint32_t link_type;
    uint32_t id;
    uint32_t program_id;
    uint32_t padding;
    uint32_t event_type;
    uint32_t more_padding;
    uint64_t name;
    uint32_t name_length;
    uint32_t offset;
    uint64_t address;
    uint64_t missed;
};

uint64_t kernel_misses_of_program(int program_fd)
{
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof(info);
    return bpf_obj_get_info_by_fd(program_fd, &info, &size) ? 0 : info.recursion_misses;
}

uint64_t kernel_misses_of_link(int link_fd)
{
    struct perf_link_info info = {0};
    uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(link_fd, &info, &size))
        return 0;
    bool is_kprobe =
        info.link_type == BPF_LINK_TYPE_PERF_EVENT && info.event_type == LINK_OF_KPROBE;
    return is_kprobe ? info.missed : 0;
}
