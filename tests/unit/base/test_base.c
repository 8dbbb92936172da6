#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/mapped_file.h"
#include "base/pool.h"
#include "tests/unit/unit.h"

TEST(test_table_keeps_the_rest_when_keys_are_removed)
{
    AUTO_TABLE struct table table = {0};
    for (uint64_t key = 0; key < 5000; key++)
        table_set(&table, key << 12, key + 1);
    for (uint64_t key = 0; key < 5000; key += 3)
        table_remove(&table, key << 12);

    assert_int_equal(table.count, 3333);
    for (uint64_t key = 0; key < 5000; key++)
        assert_int_equal(table_get(&table, key << 12), key % 3 ? key + 1 : 0);
}

/* AddressSanitizer would otherwise abort where an allocation is meant to fail. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

typedef VECTOR(int) number_vector;

static void reserve_too_much(void *context)
{
    vector_reserve((number_vector *)context, SIZE_MAX / 2);
}

TEST(test_vector_that_cannot_grow_stays_as_it_was)
{
    AUTO_VECTOR number_vector numbers = {0};
    vector_push(&numbers, 7);
    size_t capacity = numbers.capacity;
    memory_attempt(reserve_too_much, &numbers);
    assert_int_equal(numbers.capacity, capacity);
    assert_int_equal(numbers.items[0], 7);
}

TEST(test_equal_strings_share_an_id)
{
    AUTO_INTERN struct intern intern = {0};
    assert_int_equal(intern_add_string(&intern, ""), 0);
    assert_int_equal(intern_add_string(&intern, "main"), 1);
    assert_int_equal(intern_add(&intern, "main2", 4), 1);
    assert_string_equal(intern_string(&intern, 1), "main");
}

TEST(test_numbers_survive_leb128)
{
    const int64_t values[] = {0, 63, 64, -64, -65, 1 << 20, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        AUTO_BUFFER struct buffer buffer = {0};
        buffer_sleb(&buffer, values[i]);
        buffer_uleb(&buffer, values[i]);

        struct cursor cursor = cursor_over(buffer_bytes(&buffer));
        assert_int_equal(cursor_sleb(&cursor), values[i]);
        assert_int_equal(cursor_uleb(&cursor), values[i]);
        assert_false(cursor.failed);
        assert_int_equal(cursor_u8(&cursor), 0);
        assert_true(cursor.failed);
    }
}

TEST(test_truncated_mapping_reads_as_zeros)
{
    AUTO_CLOSE int fd = memfd_create("cut", 0);
    assert_int_equal(pwrite(fd, "x", 1, 200000), 1);
    assert_int_equal(futimens(fd, (struct timespec[2]){0}), 0);
    struct mapped_file file;
    assert_ok(mapped_file_init(&file, fd));
    assert_false(mapped_file_has_changed(&file));

    assert_int_equal(ftruncate(fd, 10), 0);
    assert_int_equal(*(const volatile uint8_t *)&file.bytes.data[200000], 0);
    assert_true(mapped_file_has_changed(&file));
    mapped_file_deinit(&file);
}

struct square {
    struct job job;
    int value;
    int *sum;
};

static void square_run(struct job *job)
{
    struct square *square = (struct square *)job;
    square->value *= square->value;
}

static void square_finish(struct job *job)
{
    struct square *square = (struct square *)job;
    *square->sum += square->value;
}

/* The job's `run` is over before anybody asks for the descriptor. */
TEST(test_pool_tells_of_an_early_result)
{
    struct pool *pool = pool_new(1);
    int sum = 0;
    struct square squares[] = {{{square_run, square_finish, NULL}, 2, &sum}};
    pool_submit(pool, &squares[0].job);
    usleep(50000);
    assert_int_equal(poll(&(struct pollfd){pool_event_fd(pool), POLLIN, 0}, 1, 10000), 1);
    pool_free(pool);
}

TEST(test_pool_finishes_every_job)
{
    struct pool *pool = pool_new(3);
    struct square squares[100];
    int sum = 0;
    for (int i = 0; i < 100; i++) {
        squares[i] = (struct square){{square_run, square_finish, NULL}, i + 1, &sum};
        pool_submit(pool, &squares[i].job);
    }
    pool_free(pool);
    assert_int_equal(sum, 338350);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_table_keeps_the_rest_when_keys_are_removed),
        cmocka_unit_test(test_vector_that_cannot_grow_stays_as_it_was),
        cmocka_unit_test(test_equal_strings_share_an_id),
        cmocka_unit_test(test_numbers_survive_leb128),
        cmocka_unit_test(test_truncated_mapping_reads_as_zeros),
        cmocka_unit_test(test_pool_tells_of_an_early_result),
        cmocka_unit_test(test_pool_finishes_every_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
