/*
 * The broker's protocol as it was first released. A broker and a client of different releases rely
 * on these numbers: docs/reference/security.md says how to change what they describe.
 */
#include "bpf/abi.h"
#include "bpf/event/allocator.h"
#include "bpf/event/sleeper.h"
#include "broker/protocol.h"
#include "capture/probe/plan.h"
#include "unit.h"

#define PIN assert_int_equal
#define PIN_SIZE(type, bytes) PIN(sizeof(struct type), bytes)
#define PIN_FIELD(type, member, at, bytes) \
    (PIN(offsetof(struct type, member), at), PIN(sizeof(((struct type *)NULL)->member), bytes))

TEST(test_request_has_its_first_layout)
{
    PIN(BROKER_VERSION, 1);
    PIN_SIZE(broker_request, 4112);
    PIN_FIELD(broker_request, version, 0, 4);
    PIN_FIELD(broker_request, kind, 4, 4);
    PIN_FIELD(broker_request, token, 8, 8);

    PIN_FIELD(broker_request, load.flags, 8, 4);
    PIN_FIELD(broker_request, load.membership, 12, 4);
    PIN_FIELD(broker_request, load.table_budget, 16, 8);
    PIN_FIELD(broker_request, load.heap_interval, 24, 8);
    PIN_FIELD(broker_request, load.hit_period, 32, 8);
    PIN_FIELD(broker_request, load.layout, 40, 8);

    PIN_FIELD(broker_request, event.flags, 8, 4);
    PIN_FIELD(broker_request, event.tid, 12, 4);
    PIN_FIELD(broker_request, event.cpu, 16, 4);
    PIN_FIELD(broker_request, event.type, 20, 4);
    PIN_FIELD(broker_request, event.config, 24, 8);
    PIN_FIELD(broker_request, event.period, 32, 8);
    PIN_FIELD(broker_request, event.wakeup_bytes, 40, 4);

    PIN_FIELD(broker_request, uprobes.pid, 8, 4);
    PIN_FIELD(broker_request, uprobes.count, 12, 4);
    PIN_FIELD(broker_request, uprobes.probes[0].program, 16, 8);
    PIN_FIELD(broker_request, uprobes.probes[0].offset, 24, 8);
    PIN_FIELD(broker_request, uprobes.probes[0].semaphore_offset, 32, 8);
    PIN_FIELD(broker_request, uprobes.probes[127].cookie, 4104, 8);

    PIN_FIELD(broker_request, kernel_probe.offset, 8, 8);
    PIN_FIELD(broker_request, kernel_probe.cookie, 16, 8);
    PIN_FIELD(broker_request, kernel_probe.name, 24, 513);

    PIN_FIELD(broker_request, threads.count, 8, 4);
    PIN_FIELD(broker_request, threads.tids, 12, 1024);
}

TEST(test_reply_has_its_first_layout)
{
    PIN_SIZE(broker_reply, 1184);
    PIN_FIELD(broker_reply, version, 0, 4);
    PIN_FIELD(broker_reply, code, 4, 4);
    PIN_FIELD(broker_reply, event_id, 8, 8);
    PIN_FIELD(broker_reply, ring_bytes, 16, 4);
    PIN_FIELD(broker_reply, arena_bytes, 20, 4);
    PIN_FIELD(broker_reply, scratch_count, 24, 4);
    PIN_FIELD(broker_reply, has_multi_links, 28, 4);
    PIN_FIELD(broker_reply, is_refused, 32, 128);
    PIN_FIELD(broker_reply, text, 160, 1024);
}

#define PIN_SERIES(expected, ...)                                   \
    do {                                                            \
        const int values[] = {__VA_ARGS__};                         \
        for (size_t index = 0; index < ARRAY_SIZE(values); index++) \
            PIN(values[index], expected);                           \
    } while (0)

TEST(test_constants_have_their_first_values)
{
    PIN_SERIES(1 + index, BROKER_LOAD, BROKER_RECORDS, BROKER_SAMPLER, BROKER_UPROBES,
               BROKER_KPROBE, BROKER_TRACEPOINT, BROKER_TRACEPOINT_LIST, BROKER_KERNEL_NAME,
               BROKER_SLEEPERS, BROKER_WITHDRAW, BROKER_WATCH_MAPPINGS);
    PIN_SERIES(1U << index, LOAD_USER, LOAD_KERNEL, LOAD_RUNTIMES, LOAD_SOURCE, LOAD_RUN_DELAY,
               LOAD_CHILDREN, LOAD_OVERFLOWS, LOAD_HEAP, LOAD_UPROBES, LOAD_KPROBES,
               LOAD_TRACEPOINTS);
    PIN_SERIES(1U << index, LEND_INHERIT, LEND_THREADS_ONLY, LEND_AT_EXEC, LEND_MAPPINGS,
               LEND_TASKS, LEND_SWITCHES, LEND_BY_FREQUENCY, LEND_KERNEL_ONLY);
    PIN_SERIES(index, LEASE_DISABLE, LEASE_ENABLE);
    PIN_SERIES(2 + index, BPF_MEMBERS_PROCESSES, BPF_MEMBERS_THREADS);
    PIN_SERIES(index, PROBE_HEAP_RETURN, PROBE_HEAP, PROBE_HIT, PROBE_QUESTION);
    PIN_SERIES(index, ALLOCATOR_ALLOCATE, ALLOCATOR_THROUGH, ALLOCATOR_REALLOCATE, ALLOCATOR_RESIZE,
               ALLOCATOR_FREE, ALLOCATOR_NEW, ALLOCATOR_NEW_EXIT, ALLOCATOR_MAP, ALLOCATOR_UNMAP,
               ALLOCATOR_REMAP, ALLOCATOR_MARKER, ALLOCATOR_EARLY_EXIT);
    PIN(bpf_token(1), 0xffff000000000003);
}

/* The client reads and writes these beside the broker's programs. A change needs a new BPF_LAYOUT.
 */
TEST(test_shared_memory_has_the_layout_that_it_names)
{
    PIN(BPF_LAYOUT, 2);
    PIN_SIZE(bpf_shared, 2496448);
    PIN_FIELD(bpf_shared, rule_cache, 128, 131072);
    PIN_FIELD(bpf_shared, waits, 1755264, 214576);
    PIN_FIELD(bpf_shared, members, 1970104, 524288);
    PIN_SIZE(bpf_mapping_table, 32);
    PIN_SIZE(bpf_mapping, 24);
    PIN_SIZE(unwind_page, 134);
    PIN_SIZE(bpf_sample_record, 88);
    PIN_SIZE(bpf_registers_record, UNWIND_HAS_LINK_REGISTER ? 480 : 464);
    PIN_SIZE(bpf_stack_record, 4112);
    PIN_SIZE(bpf_code_record, 288);
    PIN_SIZE(bpf_runtime_record, 24);
    PIN_SIZE(runtime_entry, 16);
    PIN_SIZE(sleeper, 1352);

    PIN(BPF_RECORD_STACK_POINTERS, 5);
    PIN(HEAP_RESTORED, 7);
    PIN(UNWIND_DEAD_END, 14);
    PIN(UNWIND_NEEDS_USER_SPACE, 18);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_request_has_its_first_layout),
        cmocka_unit_test(test_reply_has_its_first_layout),
        cmocka_unit_test(test_constants_have_their_first_values),
        cmocka_unit_test(test_shared_memory_has_the_layout_that_it_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
