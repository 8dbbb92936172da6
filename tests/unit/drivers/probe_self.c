/* Probes its own functions with a BPF program that adds up cookies. It needs root. */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>

#include "base/file.h"
#include "capture/kernel/uprobe_closer.h"
#include "capture/kernel/uprobe_links.h"
#include "capture/probe/plan.h"
#include "unit.h"

enum {
    ENTRY_COOKIE = 1,
    RETURN_COOKIE = 1000,
    CALL_SUM = ENTRY_COOKIE + RETURN_COOKIE,
};

void probed(void);
void unprobeable(void);
#if defined(__aarch64__)
__asm__(".text\nprobed: nop; ret\nunprobeable: svc 0\n");
#else
__asm__(".text\nprobed: nop; ret\nunprobeable: hlt\n");
#endif
static volatile uint16_t semaphore __attribute__((section(".data")));

struct fixture {
    bool is_multi;
    int sum_fd;
    struct probe_plan plan;
    int_vector fds;
    int_vector refused;
};

static int find_offset(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *data)
{
    uint64_t *place = data;
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        uint64_t inside = *place - info->dlpi_addr - at->p_vaddr;
        if (at->p_type == PT_LOAD && inside < at->p_filesz) {
            *place = at->p_offset + inside;
            return 1;
        }
    }
    return 0;
}

static uint64_t offset_of(uint64_t address)
{
    assert_true(dl_iterate_phdr(find_offset, &address));
    return address;
}

static int load_adder(const struct fixture *fixture)
{
    const struct bpf_insn code[] = {
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_attach_cookie},
        {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = fixture->sum_fd},
        {0},
        {BPF_STX | BPF_DW | BPF_ATOMIC, BPF_REG_1, BPF_REG_0, .imm = BPF_ADD},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    struct bpf_prog_load_opts options = {
        .sz = sizeof(options),
        .expected_attach_type = fixture->is_multi ? UPROBE_MULTI_ATTACH_TYPE : 0,
    };
    int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, ARRAY_SIZE(code), &options);
    assert_true(fd >= 0);
    return fd;
}

static struct error *attach(struct fixture *fixture, pid_t pid)
{
    AUTO_CLOSE int file = open("/proc/self/exe", O_RDONLY);
    AUTO_CLOSE int program = load_adder(fixture);
    struct uprobe_request request = {
        .file_fd = file,
        .pid = pid,
        .is_multi = fixture->is_multi,
        .program_fds = {[PROBE_HEAP_RETURN] = program, [PROBE_HEAP] = program},
        .probes = &fixture->plan.probes,
    };
    return uprobe_attach(&request, &fixture->fds, &fixture->refused);
}

static void detach(struct fixture *fixture)
{
    struct uprobe_closer *closer = uprobe_closer_new();
    uprobe_closer_add(closer, &fixture->fds);
    uprobe_closer_free(closer);
}

static uint64_t sum(const struct fixture *fixture)
{
    uint64_t value = 0;
    assert_int_equal(bpf_map_lookup_elem(fixture->sum_fd, &(int){0}, &value), 0);
    return value;
}

static int set_up(void **state)
{
    struct fixture *fixture = xcalloc(1, sizeof(*fixture));
    fixture->is_multi = !getenv("WITH_PERF_EVENTS") && uprobe_has_multi_links();
    fixture->sum_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 8, 1, NULL);
    struct probe probe = {.program = PROBE_HEAP,
                          .offset = offset_of((uintptr_t)probed),
                          .semaphore_offset = offset_of((uintptr_t)&semaphore),
                          .cookie = ENTRY_COOKIE};
    vector_push(&fixture->plan.probes, probe);
    probe.program = PROBE_HEAP_RETURN;
    probe.cookie = RETURN_COOKIE;
    vector_push(&fixture->plan.probes, probe);
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    detach(fixture);
    close(fixture->sum_fd);
    probe_plan_deinit(&fixture->plan);
    vector_deinit(&fixture->refused);
    free(fixture);
    return 0;
}

static void *call_probed(void *unused)
{
    probed();
    return unused;
}

/* Returns the child's pid. */
static pid_t call_in_child(int cpu)
{
    pid_t child = fork();
    if (child == 0) {
        cpu_set_t cpus = {0};
        CPU_SET(cpu, &cpus);
        sched_setaffinity(0, sizeof(cpus), &cpus);
        probed();
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    return child;
}

TEST(pid_takes_in_threads_but_no_children)
{
    assert_ok(attach(*state, getpid()));
    assert_int_equal(semaphore, 1);
    probed();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_probed, NULL), 0);
    pthread_join(thread, NULL);
    call_in_child(0);
    assert_int_equal(sum(*state), 2 * CALL_SUM);

    detach(*state);
    probed();
    assert_int_equal(sum(*state), 2 * CALL_SUM);
    assert_int_equal(semaphore, 0);
}

TEST(pid_zero_takes_in_every_process_on_every_cpu)
{
    assert_ok(attach(*state, 0));
    call_in_child(0);
    call_in_child(1);
    assert_int_equal(sum(*state), 2 * CALL_SUM);
}

TEST(refused_probe_leaves_the_others_attached)
{
    struct fixture *fixture = *state;
    vector_push(&fixture->plan.probes,
                (struct probe){.program = PROBE_HEAP, .offset = offset_of((uintptr_t)unprobeable)});
    AUTO_ERROR struct error *error = attach(fixture, getpid());
    assert_int_equal(error ? error->code : 0, ENOTSUP);
    assert_int_equal(fixture->refused.count, 1);
    assert_int_equal(fixture->refused.items[0], 2);
    probed();
    assert_int_equal(sum(fixture), CALL_SUM);
}

TEST(process_that_is_gone_gives_esrch)
{
    AUTO_ERROR struct error *error = attach(*state, call_in_child(0));
    assert_int_equal(error ? error->code : 0, ESRCH);
}

int main(void)
{
    print_message("multi links: %s\n", uprobe_has_multi_links() ? "yes" : "no");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(pid_takes_in_threads_but_no_children, set_up, tear_down),
        cmocka_unit_test_setup_teardown(pid_zero_takes_in_every_process_on_every_cpu, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(refused_probe_leaves_the_others_attached, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(process_that_is_gone_gives_esrch, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
