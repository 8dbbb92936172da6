/* How timers and hardware counters are chosen and weighed. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "capture/engine/timer.h"
#include "capture/kernel/multiplex.h"
#include "capture/kernel/pmus.h"
#include "tests/unit/unit.h"

enum {
    MILLISECOND = 1000000,
    SAMPLES = 1000,
};

/* The part of a timer's kept samples that falls into the first half of a beat. */
static double share_of_first_half(uint64_t wanted_ns, uint64_t beat_ns, uint64_t start_ns)
{
    uint64_t period_ns = timer_choose_period(wanted_ns, 0);
    struct timer_thinning thinning = {0};
    int kept = 0;
    int in_first_half = 0;
    for (uint64_t time_ns = period_ns; time_ns <= 4 * wanted_ns * SAMPLES; time_ns += period_ns) {
        bool is_kept = timer_keeps(&thinning, period_ns, wanted_ns);
        kept += is_kept;
        in_first_half += is_kept && (start_ns + time_ns) % beat_ns < beat_ns / 2;
    }
    assert_in_range(kept, 4 * SAMPLES - 2, 4 * SAMPLES + 2);
    return (double)in_first_half / kept;
}

TEST(test_timer_is_in_step_with_no_usual_beat)
{
    const uint64_t rates_hz[] = {19, 49, 99, 100, 999, 1000, 4999, 10000};
    for (size_t i = 0; i < ARRAY_SIZE(rates_hz); i++) {
        uint64_t wanted_ns = 1000000000 / rates_hz[i];
        const uint64_t beats_ns[] = {wanted_ns,     wanted_ns / 2, wanted_ns / 10,
                                     3 * wanted_ns, MILLISECOND,   16666667};
        for (size_t k = 0; k < 20 * ARRAY_SIZE(beats_ns); k++) {
            uint64_t beat_ns = beats_ns[k % ARRAY_SIZE(beats_ns)];
            if (beat_ns * 50 > wanted_ns)
                assert_in_range(100 * share_of_first_half(wanted_ns, beat_ns, k * 7919), 47, 52);
        }
    }
}

TEST(test_timer_at_the_kernels_limit_is_slower)
{
    assert_in_range(timer_choose_period(MILLISECOND, MILLISECOND), 1030000, 1100000);
}

static void add_pmu(const char *folder, const char *name, int type, const char *list,
                    const char *cpus)
{
    AUTO_FREE char *path = xformat("%s/%s", folder, name);
    assert_int_equal(mkdir(path, 0700), 0);
    AUTO_FREE char *type_text = xformat("%d", type);
    const char *files[][2] = {{"type", type_text}, {list, cpus}};
    for (size_t i = 0; i < ARRAY_SIZE(files) && files[i][0]; i++) {
        AUTO_FREE char *file_path = xformat("%s/%s", path, files[i][0]);
        FILE *file = fopen(file_path, "w");
        assert_non_null(file);
        fprintf(file, "%s\n", files[i][1]);
        fclose(file);
    }
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *place)
{
    return remove(path);
}

/* The devices are those of an Alder Lake with six large cores and eight small ones. */
TEST(test_each_kind_of_core_gets_its_own_counter)
{
    char folder[] = "/tmp/hotwick-pmus-XXXXXX";
    assert_non_null(mkdtemp(folder));
    add_pmu(folder, "software", PERF_TYPE_SOFTWARE, NULL, NULL);
    add_pmu(folder, "uncore_imc_0", 24, "cpumask", "0");
    add_pmu(folder, "cpu_core", PERF_TYPE_RAW, "cpus", "0-11");
    AUTO_VECTOR pmu_list pmus = {0};
    pmus_list_hybrid(folder, &pmus);
    assert_int_equal(pmus.count, 0);

    add_pmu(folder, "cpu_atom", 10, "cpus", "12-19");
    pmus_list_hybrid(folder, &pmus);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    assert_int_equal(pmus.count, 2);

    struct counter wanted = {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS};
    struct counter large = pmu_counter(&pmus.items[0], wanted);
    struct counter small = pmu_counter(&pmus.items[1], wanted);
    assert_int_equal(large.config, 0x400000001);
    assert_int_equal(small.config, 0xa00000001);
    assert_int_equal(CPU_COUNT(&large.cpus), 12);
    assert_int_equal(CPU_COUNT(&small.cpus), 8);
    assert_true(CPU_ISSET(11, &large.cpus) && CPU_ISSET(12, &small.cpus));
}

TEST(test_counts_are_scaled_by_the_time_without_a_turn)
{
    assert_int_equal(multiplex_scale((struct counter_times){1000, 999}, 500), 500);
    assert_int_equal(multiplex_scale((struct counter_times){1000, 250}, 500), 2000);
    assert_int_equal(multiplex_scale((struct counter_times){1000, 0}, 500), 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_timer_is_in_step_with_no_usual_beat),
        cmocka_unit_test(test_timer_at_the_kernels_limit_is_slower),
        cmocka_unit_test(test_each_kind_of_core_gets_its_own_counter),
        cmocka_unit_test(test_counts_are_scaled_by_the_time_without_a_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
