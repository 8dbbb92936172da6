#include "capture/kernel/link.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "capture/kernel/privilege.h"

static long kprobe_type(void)
{
    return file_read_number("/sys/bus/event_source/devices/kprobe/type", -1);
}

struct error *kernel_link_check_kprobes(void)
{
    if (kprobe_type() >= 0)
        return NULL;
    return error_new("this kernel has no kprobes (CONFIG_KPROBE_EVENTS)");
}

/* Disabled, because the kernel runs the program all the same, and nobody reads the count. */
static struct perf_event_attr describe(const struct kernel_site *site)
{
    struct perf_event_attr attribute = {.size = sizeof(attribute), .disabled = true};
    if (site->tracepoint_id) {
        attribute.type = PERF_TYPE_TRACEPOINT;
        attribute.config = site->tracepoint_id;
    } else if (site->address) {
        attribute.type = (uint32_t)kprobe_type();
        attribute.kprobe_addr = site->address + site->offset;
    } else {
        attribute.type = (uint32_t)kprobe_type();
        attribute.kprobe_func = (uintptr_t)site->function;
        attribute.probe_offset = site->offset;
    }
    return attribute;
}

static const char *kprobe_refusal(int code)
{
    switch (code) {
    case EINVAL:
        return "the kernel allows no probe there, or has freed that code since it started";
    case EILSEQ:
        return "no instruction starts there";
    case ENOENT:
        return "the kernel has no such function";
    case EADDRNOTAVAIL:
        return "several functions have that name, and kernel.kptr_restrict hides their addresses";
    default:
        return NULL;
    }
}

static struct error *explain(int code, const struct kernel_site *site)
{
    const char *refusal = site->tracepoint_id ? NULL : kprobe_refusal(code);
    if (refusal) {
        struct error *error = error_new("%s", refusal);
        error->code = code;
        return error;
    }

    struct error *error = error_errno(code, "the kernel refused the probe");
    if (code == EACCES || code == EPERM)
        return error_advise(error, "%s", privilege_advice());
    return error;
}

struct error *kernel_link_open(const struct kernel_site *site, int program_fd, uint64_t cookie,
                               int *fd)
{
    if (!site->tracepoint_id)
        TRY(kernel_link_check_kprobes());

    /* The kernel runs a probe's program before it looks for this CPU's events: one serves all. */
    struct perf_event_attr attribute = describe(site);
    AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &attribute, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return explain(errno, site);

    /* libbpf wants the rest of the union zero, which an initializer of one member need not give. */
    LIBBPF_OPTS(bpf_link_create_opts, options);
    options.perf_event.bpf_cookie = cookie;

    /* The link keeps the event open. */
    int link = bpf_link_create(program_fd, event, BPF_PERF_EVENT, &options);
    if (link < 0)
        return error_errno(-link, "cannot attach the BPF program");
    *fd = link;
    return NULL;
}
