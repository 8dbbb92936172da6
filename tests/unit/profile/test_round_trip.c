#include "tests/unit/profile/random_profile.h"

enum {
    SMALL_PROFILES = 60,
    MIN_STEPS = 5,
    MAX_SMALL_STEPS = 300,
    STEPS_FOR_FULL_CHUNKS = 80000,
};

static bool is_same_site(const struct profile_sample *a, const struct profile_sample *b)
{
    return a->series == b->series && a->thread == b->thread && a->stack == b->stack &&
           a->context == b->context;
}

/* The last level of each site becomes a sample, in the order in which the sites first appear. */
static void settle_levels(struct profile *model)
{
    AUTO_VECTOR VECTOR(struct profile_sample) last = {0};
    vector_for_each (level, &model->levels) {
        size_t site = 0;
        while (site < last.count && !is_same_site(&last.items[site], level))
            site++;
        vector_resize(&last, MAX(last.count, site + 1));
        last.items[site] = *level;
    }
    vector_for_each (level, &last) {
        if (level->count || level->value)
            vector_push(&model->samples, *level);
    }
}

static void assert_read_back(uint64_t *seed, size_t step_count)
{
    AUTO_PROFILE struct profile model;
    AUTO_BUFFER struct buffer file = {0};
    record_at_random(seed, step_count, &model, &file);
    settle_levels(&model);
    AUTO_BUFFER struct buffer wanted = {0};
    spell_profile(&wanted, &model);

    AUTO_READING struct reading reading = read_recording(buffer_bytes(&file));
    assert_false(reading.has_message);
    assert_true(reading.is_finished);
    assert_same_bytes(&reading.contents, &wanted);
}

TEST(test_random_profiles_are_read_back)
{
    uint64_t seed = property_seed();
    for (int i = 0; i < SMALL_PROFILES; i++)
        assert_read_back(&seed, MIN_STEPS + random_below(&seed, MAX_SMALL_STEPS));
}

TEST(test_tables_that_fill_several_chunks_are_read_back)
{
    uint64_t seed = property_seed();
    assert_read_back(&seed, STEPS_FOR_FULL_CHUNKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_profiles_are_read_back),
        cmocka_unit_test(test_tables_that_fill_several_chunks_are_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
