#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/heap/ledger.h"
#include "profile/heap.h"
#include "profile/reader.h"
#include "profile/writer.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

enum {
    SITES = 20,
    SPACES = 3,
    ADDRESSES = 64,
    PAGE = 4096,
    TID = 7,
};

/* A ledger whose profile is saved. Site N has stack N. */
struct books {
    struct profile profile;
    struct ledger *ledger;
    struct profile_writer *writer;
    int fd;
    uint64_t time_ns;
    struct profile saved; /* as of the last save() */
};

static void books_init(struct books *books)
{
    *books = (struct books){.fd = memfd_create("recording", 0)};
    profile_init(&books->profile);
    profile_init(&books->saved);
    profile_thread(&books->profile, &(struct profile_thread){.pid = TID, .tid = TID});
    for (size_t site = 1; site < SITES; site++)
        profile_stack(&books->profile, 0, profile_frame(&books->profile, FRAME_JIT, 0, site));
    books->ledger = ledger_new(&books->profile);
    books->writer = profile_writer_new(books->fd);
}

static void books_deinit(struct books *books)
{
    ledger_free(books->ledger);
    profile_writer_free(books->writer);
    profile_deinit(&books->profile);
    profile_deinit(&books->saved);
    file_close(&books->fd);
}

#define BOOKS(name)                          \
    CLEANUP(books_deinit) struct books name; \
    books_init(&(name))

/* Reads the file back as it would be if its writer were killed now. */
static void save(struct books *books)
{
    ledger_flush(books->ledger, books->time_ns);
    assert_ok(profile_writer_flush(books->writer, &books->profile));

    CLEANUP(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings);
    profile_deinit(&books->saved);
    profile_init(&books->saved);
    assert_int_equal(lseek(books->fd, 0, SEEK_SET), 0);
    assert_ok(profile_read(&books->saved, books->fd, "recording", &warnings));
    assert_false(books->saved.has_unread_data);
}

static uint64_t amount(const struct books *books, uint32_t site, const char *metric)
{
    const struct profile *saved = &books->saved;
    uint64_t sum = 0;
    vector_for_each (sample, &saved->samples) {
        const struct profile_series *series = &saved->series.items[sample->series];
        if (sample->stack == site && !strcmp(profile_text(saved, series->count_metric), metric))
            sum += sample->count;
        if (sample->stack == site && !strcmp(profile_text(saved, series->value_metric), metric))
            sum += sample->value;
    }
    return sum;
}

static void allocate(struct books *books, uint32_t site, struct ledger_block block)
{
    block.weight = MAX(block.weight, 1);
    ledger_allocate(books->ledger, ++books->time_ns, &block, &(struct ledger_site){.stack = site});
}

/* The same sums, taken the slow and obvious way. */
struct model {
    struct {
        uint32_t site;
        uint64_t size;
    } blocks[SPACES][ADDRESSES];
    uint64_t allocated[SITES];
    uint64_t abandoned[SITES];
    uint64_t held[SITES];
    uint64_t at_peak[SITES];
    uint64_t peak;
};

static void model_recount(struct model *model)
{
    uint64_t total = 0;
    memset(model->held, 0, sizeof(model->held));
    for (size_t space = 0; space < SPACES; space++) {
        for (size_t i = 0; i < ADDRESSES; i++) {
            model->held[model->blocks[space][i].site] += model->blocks[space][i].size;
            total += model->blocks[space][i].size;
        }
    }
    if (total > model->peak)
        memcpy(model->at_peak, model->held, sizeof(model->held));
    model->peak = MAX(model->peak, total);
}

static void take_random_step(struct books *books, struct model *model, uint64_t *seed)
{
    uint32_t space = random_next(seed) % SPACES;
    uint64_t address = random_next(seed) % ADDRESSES;
    uint64_t choice = random_next(seed) % 500;
    if (!choice) {
        ledger_end_space(books->ledger, ++books->time_ns, space);
        for (size_t i = 0; i < ADDRESSES; i++)
            model->abandoned[model->blocks[space][i].site] += model->blocks[space][i].size;
        memset(model->blocks[space], 0, sizeof(model->blocks[space]));
    } else if (choice % 2) {
        ledger_release(books->ledger, ++books->time_ns, space, address);
        model->blocks[space][address].size = 0;
    } else {
        uint32_t site = random_next(seed) % SITES;
        uint64_t size = random_next(seed) % (100 + books->time_ns);
        allocate(books, site,
                 (struct ledger_block){.space = space, .address = address, .size = size});
        model->blocks[space][address].site = site;
        model->blocks[space][address].size = size;
        model->allocated[site] += size;
    }
    model_recount(model);
}

TEST(test_every_flush_agrees_with_a_recount)
{
    BOOKS(books);
    struct model model = {0};
    uint64_t seed = 1;
    for (size_t flush = 0; flush < 200; flush++) {
        for (uint64_t steps = random_next(&seed) % (flush % 4 ? 8 : 200); steps; steps--)
            take_random_step(&books, &model, &seed);
        save(&books);
        for (size_t site = 0; site < SITES; site++) {
            assert_int_equal(amount(&books, site, HEAP_ALLOC_BYTES), model.allocated[site]);
            assert_int_equal(amount(&books, site, HEAP_PEAK_BYTES), model.at_peak[site]);
            assert_int_equal(amount(&books, site, HEAP_LIVE_BYTES),
                             model.held[site] + model.abandoned[site]);
        }
        assert_int_equal(heap_peak(&books.saved).bytes, model.peak);
        assert_int_equal(ledger_totals(books.ledger).peak_bytes, model.peak);
    }
}

TEST(test_failed_realloc_restores_its_block_once)
{
    BOOKS(books);
    allocate(&books, 1, (struct ledger_block){.address = 16, .size = 100});
    ledger_set_aside(books.ledger, 2, 0, TID, 16);
    ledger_set_aside(books.ledger, 3, 0, TID, 16);
    ledger_restore(books.ledger, 4, 0, TID + 1, 16);
    ledger_restore(books.ledger, 4, 0, TID, 32);
    assert_int_equal(ledger_totals(books.ledger).live_bytes, 0);

    ledger_restore(books.ledger, 5, 0, TID, 16);
    struct ledger_totals expected = {1, 100, 100, 100, 1};
    struct ledger_totals totals = ledger_totals(books.ledger);
    assert_memory_equal(&totals, &expected, sizeof(totals));

    ledger_release(books.ledger, 6, 0, 16);
    ledger_restore(books.ledger, 7, 0, TID, 16);
    assert_int_equal(ledger_totals(books.ledger).live_bytes, 0);
}

static void map(struct books *books, uint32_t site, uint64_t first_page, uint64_t pages)
{
    allocate(books, site,
             (struct ledger_block){
                 .address = first_page * PAGE, .size = pages * PAGE, .is_mapping = true});
}

TEST(test_mappings_go_in_parts)
{
    const uint64_t page = PAGE;
    BOOKS(books);
    map(&books, 1, 10, 10);
    map(&books, 2, 20, 10);
    ledger_unmap(books.ledger, 3, 0, 12 * page, page);
    ledger_unmap(books.ledger, 4, 0, 18 * page, 5 * page);
    map(&books, 3, 29, 2);
    ledger_end_space(books.ledger, 5, 0);
    save(&books);

    assert_int_equal(amount(&books, 1, HEAP_LIVE_BYTES), 7 * page);
    assert_int_equal(amount(&books, 1, HEAP_LIVE_COUNT), 2);
    assert_int_equal(amount(&books, 1, HEAP_ALLOC_COUNT), 1);
    assert_int_equal(amount(&books, 2, HEAP_LIVE_BYTES), 6 * page);
    assert_int_equal(amount(&books, 3, HEAP_LIVE_BYTES), 2 * page);
    assert_int_equal(ledger_totals(books.ledger).peak_bytes, 20 * page);
}

TEST(test_fractions_of_sampled_blocks_add_up_across_flushes)
{
    BOOKS(books);
    for (size_t i = 0; i < 20; i++) {
        allocate(&books, 1, (struct ledger_block){.address = i, .size = 1000, .weight = 1.25});
        save(&books);
    }
    assert_int_equal(amount(&books, 1, HEAP_ALLOC_COUNT), 25);
    assert_int_equal(amount(&books, 1, HEAP_LIVE_COUNT), 25);
    assert_int_equal(amount(&books, 1, HEAP_LIVE_BYTES), 25000);
}

TEST(test_timeline_shows_a_spike_below_the_peak)
{
    BOOKS(books);
    for (uint64_t size = 9000; size; size -= 3000) {
        books.time_ns += NS_PER_SECOND / 10;
        allocate(&books, 1, (struct ledger_block){.size = size});
        ledger_release(books.ledger, ++books.time_ns, 0, 0);
    }
    save(&books);

    const uint64_t expected[] = {9000, 0, 6000, 0, 3000, 0};
    assert_int_equal(books.saved.heap_timeline.count, ARRAY_SIZE(expected));
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
        assert_int_equal(books.saved.heap_timeline.items[i].bytes, expected[i]);
    assert_int_equal(heap_peak(&books.saved).time_ns, NS_PER_SECOND / 10 + 1);
}

TEST(test_rows_follow_changed_sites_and_not_calls)
{
    BOOKS(books);
    allocate(&books, 2, (struct ledger_block){.size = 5});
    save(&books);
    for (size_t address = 1; address <= 100000; address++) {
        allocate(&books, 1, (struct ledger_block){.address = address, .size = 8});
        ledger_release(books.ledger, ++books.time_ns, 0, address);
    }
    ledger_flush(books.ledger, books.time_ns);
    ledger_flush(books.ledger, books.time_ns);

    assert_int_equal(books.profile.samples.count, 1);
    assert_int_equal(books.profile.levels.count, 1);
    assert_int_equal(books.profile.heap_timeline.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_flush_agrees_with_a_recount),
        cmocka_unit_test(test_failed_realloc_restores_its_block_once),
        cmocka_unit_test(test_mappings_go_in_parts),
        cmocka_unit_test(test_fractions_of_sampled_blocks_add_up_across_flushes),
        cmocka_unit_test(test_timeline_shows_a_spike_below_the_peak),
        cmocka_unit_test(test_rows_follow_changed_sites_and_not_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
