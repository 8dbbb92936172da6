/* Which code is mapped where, in which process, as the kernel's records arrive. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/unmapped.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

#define MAPPINGS CLEANUP(mappings_deinit) struct mappings
#define PROCESSES CLEANUP(processes_deinit) struct processes

/* Above the kernel's highest pid, so /proc knows none of them. */
enum {
    SHELL = 5000000,
    CHILD,
    WORKER
};

static const struct task_id shell = {SHELL, SHELL};
static const struct task_id child = {CHILD, CHILD};
static const struct task_id worker = {SHELL, WORKER};

static bool add(struct mappings *mappings, uint64_t start, uint64_t end, uint64_t offset,
                struct module *module)
{
    return mappings_add(
        mappings,
        &(struct mapping_record){.start = start, .end = end, .offset = offset, .time_ns = 77},
        module);
}

TEST(test_mapping_carves_an_older_one)
{
    struct module old = {0}, new = {0};
    MAPPINGS mappings = {0};
    assert_false(add(&mappings, 100, 400, 1000, &old));
    assert_true(add(&mappings, 200, 300, 0, &new));

    assert_int_equal(mappings.version, 2);
    assert_int_equal(old.mapping_count, 2);
    assert_int_equal(mapping_offset_of(mappings_find(&mappings, 300), 300), 1200);
    assert_int_equal(mappings_find(&mappings, 199)->replaced_version, 0);
    assert_int_equal(mappings_find(&mappings, 200)->replaced_version, 2);
    assert_int_equal(mappings_find(&mappings, 299)->replaced_ns, 77);
    assert_null(mappings_find(&mappings, 99));
    assert_null(mappings_find(&mappings, 400));
}

TEST(test_same_code_again_replaces_nothing)
{
    struct module module = {0};
    MAPPINGS mappings = {0};
    add(&mappings, 100, 400, 0, &module);
    assert_false(add(&mappings, 200, 300, 100, &module));
    assert_false(add(&mappings, 500, 500, 0, &module));
    assert_int_equal(mappings.version, 1);
    assert_false(add(&mappings, 300, 500, 200, &module));
    assert_true(add(&mappings, 300, 500, 0, &module));
}

TEST(test_vdso_replaces_no_code_that_ran)
{
    struct module linker = {0};
    struct module vdso = {0};
    MAPPINGS mappings = {0};
    add(&mappings, 100, 400, 0, &linker);
    mappings_add(&mappings, &(struct mapping_record){.start = 200, .end = 300, .path = "[vdso]"},
                 &vdso);
    assert_ptr_equal(mappings_find(&mappings, 200)->module, &vdso);
    assert_int_equal(mappings_find(&mappings, 200)->replaced_version, 0);
}

TEST(test_mappings_agree_with_a_flat_array)
{
    enum {
        SIZE = 64
    };
    struct module modules[3] = {0};
    struct {
        struct module *module;
        uint64_t offset;
    } flat[SIZE] = {0};
    MAPPINGS mappings = {0};

    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        uint64_t start = random_next(&seed) % (SIZE - 16);
        uint64_t end = start + random_next(&seed) % 16;
        uint64_t shift = random_next(&seed) % 2;
        struct module *module = &modules[random_next(&seed) % ARRAY_SIZE(modules)];
        bool replaces = false;
        for (uint64_t at = start; at < end; at++) {
            replaces |=
                flat[at].module && (flat[at].module != module || flat[at].offset != at + shift);
            flat[at].module = module;
            flat[at].offset = at + shift;
        }
        assert_int_equal(add(&mappings, start, end, start + shift, module), replaces);

        for (uint64_t at = 0; at < SIZE; at++) {
            const struct mapping *found = mappings_find(&mappings, at);
            assert_ptr_equal(found ? found->module : NULL, flat[at].module);
            assert_int_equal(found ? mapping_offset_of(found, at) : 0, flat[at].offset);
        }
    }
    mappings_clear(&mappings);
    for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
        assert_int_equal(modules[i].mapping_count, 0);
}

static void start(struct processes *processes, struct task_id id, const char *name,
                  uint64_t address)
{
    processes_on_name(processes, id, name, true);
    processes_on_map(processes, id,
                     &(struct mapping_record){
                         .start = address, .end = address + 1, .path = "//anon", .build_id = ""});
}

static bool has_code(struct processes *processes, struct task_id id, uint64_t address)
{
    return mappings_find(&processes_thread(processes, id)->process->mappings, address);
}

TEST(test_fork_copies_and_exec_forgets)
{
    PROCESSES processes = {0};
    start(&processes, shell, "sh", 100);
    processes_on_fork(&processes, shell, child);
    assert_string_equal(processes_thread(&processes, child)->name, "sh");
    assert_int_equal(processes_thread(&processes, child)->process->parent, SHELL);
    assert_true(has_code(&processes, child, 100));

    start(&processes, child, "ls", 200);
    assert_string_equal(processes_thread(&processes, child)->process->name, "ls");
    assert_false(has_code(&processes, child, 100));
    assert_true(has_code(&processes, shell, 100));
    assert_false(has_code(&processes, shell, 200));
}

TEST(test_exec_by_a_second_thread_keeps_the_process)
{
    PROCESSES processes = {0};
    start(&processes, shell, "sh", 100);
    processes_on_fork(&processes, shell, worker);
    processes_on_exit(&processes, shell, 1);
    start(&processes, shell, "ls", 200);
    processes_expire(&processes, NS_PER_SECOND);
    assert_int_equal(processes.by_tid.count, 1);
    assert_true(has_code(&processes, shell, 200));
}

TEST(test_reused_pid_is_a_new_process)
{
    PROCESSES processes = {0};
    start(&processes, shell, "sh", 100);
    start(&processes, child, "old", 200);
    uint32_t serial = processes_thread(&processes, child)->process->serial;
    processes_on_exit(&processes, child, 1);
    processes_on_fork(&processes, shell, child);
    processes_expire(&processes, NS_PER_SECOND);

    assert_int_not_equal(processes_thread(&processes, child)->process->serial, serial);
    assert_true(has_code(&processes, child, 100));
    assert_false(has_code(&processes, child, 200));
}

TEST(test_process_goes_a_while_after_its_last_thread)
{
    PROCESSES processes = {0};
    start(&processes, shell, "sh", 100);
    processes_on_fork(&processes, shell, worker);
    processes_on_exit(&processes, shell, 1);
    processes_on_exit(&processes, worker, NS_PER_SECOND);
    processes_expire(&processes, NS_PER_SECOND + NS_PER_MS);
    assert_int_equal(processes.by_tid.count, 1);
    assert_true(has_code(&processes, worker, 100));

    processes_expire(&processes, 2 * NS_PER_SECOND);
    assert_int_equal(processes.by_pid.count + processes.by_tid.count + processes.exits.count, 0);
}

TEST(test_lost_records_void_the_mappings)
{
    PROCESSES processes = {0};
    start(&processes, shell, "sh", 100);
    processes_on_loss(&processes, 0);
    processes_on_fork(&processes, shell, child);
    assert_false(has_code(&processes, child, 100));
    assert_false(has_code(&processes, shell, 100));
    assert_int_equal(processes.changed.count, 2);
}

TEST(test_unmapped_code_goes_at_the_second_sweep_unless_it_is_back)
{
    enum {
        PAGES = 64
    };
    size_t page = sysconf(_SC_PAGESIZE);
    char *area = mmap(NULL, PAGES * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(area, page, PROT_READ | PROT_EXEC), 0);
    uint64_t kept = (uintptr_t)area, back = kept + page, gone = back + page;

    struct module module = {0};
    PROCESSES processes = {0};
    processes_on_name(&processes, (struct task_id){getpid(), getpid()}, "self", true);
    struct process *process = table_get_pointer(&processes.by_pid, getpid());
    add(&process->mappings, kept, back, 0, &module);
    unmapped_sweep(&processes);
    for (size_t i = 1; i < PAGES; i++)
        add(&process->mappings, kept + i * page, back + i * page, 0, &module);

    unmapped_sweep(&processes);
    assert_non_null(mappings_find(&process->mappings, gone));
    add(&process->mappings, back, gone, 0, &module);
    unmapped_sweep(&processes);
    assert_null(mappings_find(&process->mappings, gone));
    assert_non_null(mappings_find(&process->mappings, kept));
    assert_non_null(mappings_find(&process->mappings, back));
    assert_int_equal(module.mapping_count, 2);
    munmap(area, PAGES * page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mapping_carves_an_older_one),
        cmocka_unit_test(test_same_code_again_replaces_nothing),
        cmocka_unit_test(test_vdso_replaces_no_code_that_ran),
        cmocka_unit_test(test_mappings_agree_with_a_flat_array),
        cmocka_unit_test(test_fork_copies_and_exec_forgets),
        cmocka_unit_test(test_exec_by_a_second_thread_keeps_the_process),
        cmocka_unit_test(test_reused_pid_is_a_new_process),
        cmocka_unit_test(test_process_goes_a_while_after_its_last_thread),
        cmocka_unit_test(test_lost_records_void_the_mappings),
        cmocka_unit_test(test_unmapped_code_goes_at_the_second_sweep_unless_it_is_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
