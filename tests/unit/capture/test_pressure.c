/* The rolling second. */
#include "base/clock.h"
#include "capture/pressure/window.h"
#include "tests/unit/unit.h"

#define AUTO_WINDOW CLEANUP(pressure_window_deinit)

static void add(struct pressure_window *window, uint64_t time_ms, uint64_t total_ms)
{
    pressure_window_add(
        window, &(struct pressure_reading){time_ms * NS_PER_MS, {[PRESSURE_IO] = total_ms * 1000}});
}

static uint32_t stalled_ms(const struct pressure_window *window, uint64_t since_ms)
{
    return pressure_window_point(window, since_ms * NS_PER_MS).stalled_us[PRESSURE_IO] / 1000;
}

TEST(test_stalls_before_the_first_reading_do_not_count)
{
    AUTO_WINDOW struct pressure_window window = {0};
    add(&window, 5000, 4000);
    assert_int_equal(stalled_ms(&window, 0), 0);
    add(&window, 5200, 4200);
    assert_int_equal(stalled_ms(&window, 0), 200);
    assert_int_equal(pressure_window_point(&window, 0).stalled_us[PRESSURE_CPU], 0);
}

TEST(test_stall_rolls_out_after_a_second)
{
    AUTO_WINDOW struct pressure_window window = {0};
    add(&window, 5000, 0);
    add(&window, 5400, 400);
    add(&window, 6000, 400);
    assert_int_equal(stalled_ms(&window, 0), 400);
    assert_int_equal(stalled_ms(&window, 5300), 100);
    add(&window, 6200, 400);
    assert_int_equal(stalled_ms(&window, 0), 200);
    add(&window, 6400, 400);
    assert_int_equal(stalled_ms(&window, 0), 0);
    assert_int_equal(window.readings.count, 4);
}

TEST(test_late_reading_gives_the_average)
{
    AUTO_WINDOW struct pressure_window window = {0};
    add(&window, 5000, 0);
    add(&window, 15000, 2000);
    assert_int_equal(stalled_ms(&window, 0), 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_stalls_before_the_first_reading_do_not_count),
        cmocka_unit_test(test_stall_rolls_out_after_a_second),
        cmocka_unit_test(test_late_reading_gives_the_average),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
