/* The sums behind the live view. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/live/history.h"
#include "analysis/live/rows.h"
#include "base/clock.h"

static void begin_slice(struct profile *slice)
{
    profile_init(slice);
    slice->totals.duration_ns = NS_PER_SECOND;
    profile_thread(slice, &(struct profile_thread){.name = profile_string(slice, "worker")});
    vector_push(&slice->series,
                (struct profile_series){.event = profile_string(slice, "cpu"),
                                        .count_metric = profile_string(slice, "samples")});
}

/* `folded` is "outermost;…;innermost". */
static void add_stack(struct profile *slice, const char *folded, uint64_t count)
{
    AUTO_FREE char *copy = xstrdup(folded);
    uint32_t stack = 0;
    for (char *rest = copy, *word; (word = strsep(&rest, ";"));) {
        struct profile_name name = {.function = profile_string(slice, word)};
        uint32_t frame = profile_frame(slice, FRAME_UNKNOWN, 0, name.function);
        profile_name_frame(slice, frame, 0, &name, 1);
        stack = profile_stack(slice, stack, frame);
    }
    vector_push(&slice->samples, (struct profile_sample){.count = count, .stack = stack});
}

static void end_slice(struct live_history *history, struct profile *slice)
{
    assert_null(live_history_add(history, slice));
    profile_deinit(slice);
}

/* Compares the first three rows, as "name self total,". `function` and `caller` may be NULL. */
static void expect_rows(const struct live_history *history, bool since_start, const char *function,
                        const char *caller, const char *expected)
{
    CLEANUP(live_sum_deinit) struct live_sum sum;
    live_sum_init(&sum);
    live_event_sum(history->events.items, since_start, &sum);
    struct label path[] = {{LABEL_UNKNOWN, function, "", LANGUAGE_NONE},
                           {LABEL_UNKNOWN, caller, "", LANGUAGE_NONE}};
    AUTO_VECTOR live_rows rows = {0};
    live_rows_list(&rows, &sum, path, !!function + !!caller);
    live_rows_sort(&rows, LIVE_BY_SELF);

    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < MIN(rows.count, 3); i++)
        buffer_format(&text, "%s %d %d,", rows.items[i].label.text, (int)rows.items[i].share.self,
                      (int)rows.items[i].share.total);
    assert_string_equal(buffer_string(&text), expected);
}

static void test_recursion_counts_once_and_callers_add_up(void **state)
{
    (void)state;
    CLEANUP(live_history_deinit) struct live_history history = {0};
    struct profile slice;
    begin_slice(&slice);
    add_stack(&slice, "main;a;f;f;f", 60);
    add_stack(&slice, "main;b;f;g;f", 30);
    add_stack(&slice, "other;b;f;g", 10);
    end_slice(&history, &slice);

    expect_rows(&history, false, NULL, NULL, "f 90 100,g 10 40,main 0 90,");
    expect_rows(&history, false, "f", NULL, "a 60 60,b 30 40,");
    expect_rows(&history, false, "f", "b", "main 30 30,other 0 10,");
    expect_rows(&history, false, "main", NULL, "worker 0 90,");
    expect_rows(&history, false, "absent", NULL, "");
}

static void test_window_slides(void **state)
{
    (void)state;
    CLEANUP(live_history_deinit) struct live_history history = {.window_ns = 2 * NS_PER_SECOND};
    const char *names[] = {"first", "second", "third"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct profile slice;
        begin_slice(&slice);
        add_stack(&slice, names[i], i + 1);
        end_slice(&history, &slice);
    }
    expect_rows(&history, false, NULL, NULL, "third 3 3,second 2 2,");
    expect_rows(&history, true, NULL, NULL, "third 3 3,second 2 2,first 1 1,");
}

static void test_endless_new_stacks_are_bounded_and_totals_stay_exact(void **state)
{
    (void)state;
    CLEANUP(live_history_deinit) struct live_history history = {0};
    for (int round = 0; round < 30; round++) {
        struct profile slice;
        begin_slice(&slice);
        add_stack(&slice, "steady;hot", 1000);
        for (int i = 0; i < 10000; i++) {
            AUTO_FREE char *stack = xformat("once_%d_%d;hot", round, i);
            add_stack(&slice, stack, 1);
        }
        end_slice(&history, &slice);
        assert_in_range(history.events.items->whole.nodes.count, 1, 100000);
        assert_in_range(history.events.items->whole.functions.count, 1, 50000);
    }
    expect_rows(&history, true, NULL, NULL, "hot 330000 330000,steady 0 30000,");
    expect_rows(&history, true, "hot", NULL, "[rare callers] 300000 300000,steady 30000 30000,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_recursion_counts_once_and_callers_add_up),
        cmocka_unit_test(test_window_slides),
        cmocka_unit_test(test_endless_new_stacks_are_bounded_and_totals_stay_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
