/* Damage to a recording gives a message, and exactly what the chunks before the damage hold. */
#include "profile/rows.h"
#include "tests/unit/profile/random_profile.h"

enum {
    HEADER_BYTES = 12,
    STEPS_FOR_EVERY_KIND = 7,
    BYTE_BITS = 8,
};

/* The header is piece 0, and each chunk another. */
struct piece {
    struct bytes bytes;
    struct reading before; /* of the file up to this piece */
};

struct original {
    struct buffer file;
    struct reading whole;
    VECTOR(struct piece) pieces;
};

static void add_piece(struct original *original, size_t start, size_t end)
{
    struct bytes file = buffer_bytes(&original->file);
    vector_push(&original->pieces, (struct piece){bytes_slice(file, start, end - start),
                                                  read_recording(bytes_slice(file, 0, start))});
}

static int set_up(void **state)
{
    struct original *original = *state = xcalloc(1, sizeof(*original));
    uint64_t seed = property_seed();
    AUTO_PROFILE struct profile model;
    record_at_random(&seed, STEPS_FOR_EVERY_KIND, &model, &original->file);
    original->whole = read_recording(buffer_bytes(&original->file));

    add_piece(original, 0, HEADER_BYTES);
    struct cursor cursor = cursor_at(buffer_bytes(&original->file), HEADER_BYTES);
    while (cursor_left(&cursor)) {
        size_t start = cursor.position;
        cursor_u8(&cursor);
        uint32_t packed_size = cursor_u32(&cursor);
        cursor_skip(&cursor, packed_size + 2 * sizeof(uint32_t));
        add_piece(original, start, cursor.position);
    }
    return cursor.failed;
}

static int tear_down(void **state)
{
    struct original *original = *state;
    vector_for_each (piece, &original->pieces)
        reading_deinit(&piece->before);
    vector_deinit(&original->pieces);
    reading_deinit(&original->whole);
    buffer_deinit(&original->file);
    free(original);
    return 0;
}

static void assert_stops_at(struct bytes file, const struct piece *piece)
{
    AUTO_READING struct reading reading = read_recording(file);
    assert_true(reading.has_message);
    assert_false(reading.is_finished);
    assert_same_bytes(&reading.contents, &piece->before.contents);
}

TEST(test_the_original_has_every_kind_of_chunk)
{
    const struct original *original = *state;
    bool has_kind[UINT8_MAX + 1] = {0};
    vector_for_each (piece, &original->pieces)
        has_kind[piece->bytes.data[0]] = true;
    for (int kind = CHUNK_END; kind < CHUNK_KIND_COUNT; kind++)
        assert_true(has_kind[kind]);
    assert_true(has_kind[RANDOM_LATER_KIND]);
    assert_true(original->whole.is_finished && !original->whole.has_message);
}

TEST(test_every_cut_and_every_flipped_bit)
{
    struct original *original = *state;
    struct buffer *file = &original->file;
    size_t at = 0;
    vector_for_each (piece, &original->pieces) {
        for (size_t end = at + piece->bytes.size; at < end; at++) {
            assert_stops_at((struct bytes){file->data, at}, piece);
            for (int bit = 0; bit < BYTE_BITS; bit++) {
                file->data[at] ^= 1 << bit;
                assert_stops_at(buffer_bytes(file), piece);
                file->data[at] ^= 1 << bit;
            }
        }
    }
}

/* Appends the pieces [first, end). */
static void append(struct buffer *file, const struct original *original, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        buffer_append(file, original->pieces.items[i].bytes.data,
                      original->pieces.items[i].bytes.size);
}

TEST(test_missing_repeated_and_swapped_pieces)
{
    const struct original *original = *state;
    size_t count = original->pieces.count;
    for (size_t first = 0; first < count; first++) {
        for (size_t last = first; last < count; last++) {
            AUTO_BUFFER struct buffer file = {0};
            append(&file, original, 0, first);
            append(&file, original, last + 1, count);
            assert_stops_at(buffer_bytes(&file), &original->pieces.items[first]);
            if (first == last)
                continue;

            file.size = 0;
            append(&file, original, 0, last);
            append(&file, original, first, count);
            assert_stops_at(buffer_bytes(&file), &original->pieces.items[last]);

            file.size = 0;
            append(&file, original, 0, first);
            append(&file, original, last, last + 1);
            append(&file, original, first + 1, last);
            append(&file, original, first, first + 1);
            append(&file, original, last + 1, count);
            assert_stops_at(buffer_bytes(&file), &original->pieces.items[first]);
        }
    }
}

/* A crash can leave zeros where a file system had made room. */
TEST(test_zeros_in_place_of_the_rest)
{
    const struct original *original = *state;
    for (size_t kept = 0; kept < original->pieces.count; kept++) {
        AUTO_BUFFER struct buffer file = {0};
        append(&file, original, 0, kept);
        while (file.size < original->file.size)
            buffer_u8(&file, 0);
        assert_stops_at(buffer_bytes(&file), &original->pieces.items[kept]);
    }
}

TEST(test_bytes_after_the_end)
{
    const struct original *original = *state;
    vector_for_each (piece, &original->pieces) {
        for (size_t size = 1; size <= piece->bytes.size; size += piece->bytes.size - 1) {
            AUTO_BUFFER struct buffer file = {0};
            append(&file, original, 0, original->pieces.count);
            buffer_append(&file, piece->bytes.data, size);
            AUTO_READING struct reading reading = read_recording(buffer_bytes(&file));
            assert_true(reading.has_message);
            assert_same_bytes(&reading.contents, &original->whole.contents);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_original_has_every_kind_of_chunk),
        cmocka_unit_test(test_every_cut_and_every_flipped_bit),
        cmocka_unit_test(test_missing_repeated_and_swapped_pieces),
        cmocka_unit_test(test_zeros_in_place_of_the_rest),
        cmocka_unit_test(test_bytes_after_the_end),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
