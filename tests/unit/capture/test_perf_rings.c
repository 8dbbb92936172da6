/* The reader of perf's rings, with this file in the kernel's place. */
#include "capture/kernel/cpus.h"
#include "capture/kernel/perf_rings.h"
#include "tests/unit/unit.h"

enum {
    RING_BYTES = 256,
    RECORD_WORDS = 5,
    RECORD_BYTES = RECORD_WORDS * sizeof(uint64_t),
    CPUS = 2,
};

struct fake {
    struct perf_event_mmap_page pages[CPUS];
    uint64_t data[CPUS][RING_BYTES / sizeof(uint64_t)];
    struct perf_ring list[CPUS];
    struct perf_ring *ready[CPUS];
    uint8_t unwrapped[RECORD_BYTES];
    struct perf_rings rings;
};

static struct fake *fake_new(void)
{
    struct fake *fake = xcalloc(1, sizeof(*fake));
    for (int cpu = 0; cpu < CPUS; cpu++)
        fake->list[cpu] = (struct perf_ring){
            .cpu = cpu, .page = &fake->pages[cpu], .data = (const uint8_t *)fake->data[cpu]};
    fake->rings = (struct perf_rings){.options.record_bytes = RECORD_BYTES,
                                      .rings = {fake->list, CPUS, CPUS},
                                      .ready = {fake->ready, 0, CPUS},
                                      .ring_bytes = RING_BYTES,
                                      .unwrapped = fake->unwrapped};
    return fake;
}

/* A record of the side band: a word of its own, then TID, TIME and ID. False if it is full. */
static bool write_record(struct fake *fake, int cpu, uint64_t time_ns)
{
    struct perf_event_mmap_page *page = &fake->pages[cpu];
    if (page->data_head - page->data_tail + RECORD_BYTES >= RING_BYTES)
        return false;

    uint64_t words[RECORD_WORDS] = {0, ~time_ns, 0, time_ns, time_ns + 1};
    memcpy(words, &(struct perf_event_header){PERF_RECORD_COMM, 0, RECORD_BYTES}, sizeof(*words));
    for (size_t i = 0; i < RECORD_WORDS; i++, page->data_head += sizeof(*words))
        fake->data[cpu][page->data_head % RING_BYTES / sizeof(*words)] = words[i];
    return true;
}

/* Returns whether it precedes a loss. */
static bool read_record(struct fake *fake, int cpu, uint64_t time_ns)
{
    struct perf_record record;
    assert_true(perf_rings_next(&fake->rings, UINT64_MAX, &record));
    assert_int_equal(record.cpu, cpu);
    assert_int_equal(record.time_ns, time_ns);
    assert_int_equal(cursor_u64(&record.body), ~time_ns);
    cursor_skip(&record.body, 2 * sizeof(uint64_t));
    assert_int_equal(cursor_u64(&record.body), time_ns + 1);
    assert_int_equal(cursor_left(&record.body), 0);
    return record.precedes_loss;
}

TEST(test_record_is_whole_wherever_the_ring_ends)
{
    AUTO_FREE struct fake *fake = fake_new();
    for (uint64_t time_ns = 1; time_ns <= RING_BYTES; time_ns++) {
        assert_true(write_record(fake, 0, time_ns));
        perf_rings_refresh(&fake->rings);
        assert_false(read_record(fake, 0, time_ns));
    }
}

TEST(test_rings_are_merged_by_time)
{
    AUTO_FREE struct fake *fake = fake_new();
    const int cpus[] = {1, 0, 0, 1};
    for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
        write_record(fake, cpus[i], i + 1);

    perf_rings_refresh(&fake->rings);
    assert_false(perf_rings_next(&fake->rings, 0, &(struct perf_record){0}));
    for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
        read_record(fake, cpus[i], i + 1);
    assert_false(perf_rings_next(&fake->rings, UINT64_MAX, &(struct perf_record){0}));
}

TEST(test_ring_that_fills_while_a_record_is_out_tells_of_the_loss)
{
    AUTO_FREE struct fake *fake = fake_new();
    write_record(fake, 0, 1);
    perf_rings_refresh(&fake->rings);
    read_record(fake, 0, 1);

    uint64_t last_ns = 1;
    while (write_record(fake, 0, last_ns + 1))
        last_ns++;
    perf_rings_refresh(&fake->rings);
    for (uint64_t time_ns = 2; time_ns <= last_ns; time_ns++)
        assert_int_equal(read_record(fake, 0, time_ns), time_ns == last_ns);
}

TEST(test_list_of_cpus_may_have_holes)
{
    AUTO_VECTOR int_vector cpus = {0};
    cpus_parse("1-2,5,8-9\n", &cpus);
    const int expected[] = {1, 2, 5, 8, 9};
    assert_int_equal(cpus.count, ARRAY_SIZE(expected));
    assert_memory_equal(cpus.items, expected, sizeof(expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_record_is_whole_wherever_the_ring_ends),
        cmocka_unit_test(test_rings_are_merged_by_time),
        cmocka_unit_test(test_ring_that_fills_while_a_record_is_out_tells_of_the_loss),
        cmocka_unit_test(test_list_of_cpus_may_have_holes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
