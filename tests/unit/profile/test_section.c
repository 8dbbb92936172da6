#include <elf.h>
#include <zlib.h>
#include <zstd.h>

#include "object/section.h"
#include "tests/unit/unit.h"

enum {
    CONTENT_BYTES = 1 << 20,
    ZSTD_METHOD = 2,
};

static const uint32_t methods[] = {ELFCOMPRESS_ZLIB, ZSTD_METHOD};
static const struct object object = {.is_64_bit = true};

static void write_numbers(struct buffer *content)
{
    for (unsigned i = 0; content->size < CONTENT_BYTES; i++)
        buffer_format(content, "%u ", i);
}

static struct section pack(uint32_t method, const struct buffer *content, struct buffer *packed)
{
    buffer_append(packed, &(Elf64_Chdr){.ch_type = method, .ch_size = content->size},
                  sizeof(Elf64_Chdr));
    uLongf size = content->size;
    uint8_t *out = buffer_reserve(packed, size);
    if (method == ZSTD_METHOD)
        size = ZSTD_compress(out, size, content->data, content->size, 1);
    else
        assert_int_equal(compress(out, &size, content->data, content->size), Z_OK);
    packed->size += size;
    return (struct section){
        .name = ".test", .flags = SHF_COMPRESSED, .bytes = buffer_bytes(packed)};
}

TEST(test_a_stream_decompresses_little_more_than_is_asked_for)
{
    AUTO_BUFFER struct buffer content = {0};
    write_numbers(&content);
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
        AUTO_BUFFER struct buffer packed = {0};
        struct section section = pack(methods[i], &content, &packed);
        CLEANUP(section_stream_deinit) struct section_stream stream = {0};
        assert_ok(section_stream_init(&stream, &object, &section));

        assert_true(section_stream_reach(&stream, 100));
        assert_in_range(stream.ready.size, 100, CONTENT_BYTES / 10);
        const uint8_t *start = stream.ready.data;
        assert_true(section_stream_reach(&stream, UINT64_MAX));
        assert_int_equal(stream.ready.size, content.size);
        assert_memory_equal(start, content.data, content.size);
    }
}

TEST(test_a_cut_stream_keeps_its_start)
{
    AUTO_BUFFER struct buffer content = {0};
    write_numbers(&content);
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
        AUTO_BUFFER struct buffer packed = {0};
        struct section section = pack(methods[i], &content, &packed);
        section.bytes.size /= 2;
        CLEANUP(section_stream_deinit) struct section_stream stream = {0};
        assert_ok(section_stream_init(&stream, &object, &section));

        assert_false(section_stream_reach(&stream, content.size));
        assert_in_range(stream.size, CONTENT_BYTES / 10, CONTENT_BYTES - 1);
        assert_memory_equal(stream.ready.data, content.data, stream.size);
    }
}

/* Linkers compress the shards of a section on several threads. */
TEST(test_streams_may_follow_one_another)
{
    AUTO_BUFFER struct buffer content = {0};
    write_numbers(&content);
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
        AUTO_BUFFER struct buffer packed = {0};
        struct section section = pack(methods[i], &content, &packed);
        size_t stream_size = packed.size - sizeof(Elf64_Chdr);
        AUTO_FREE uint8_t *again = xmemdup(packed.data + sizeof(Elf64_Chdr), stream_size);
        buffer_append(&packed, again, stream_size);
        ((Elf64_Chdr *)packed.data)->ch_size *= 2;
        section.bytes = buffer_bytes(&packed);

        AUTO_BUFFER struct buffer storage = {0};
        struct bytes contents;
        assert_ok(section_contents(&object, &section, &storage, &contents));
        assert_int_equal(contents.size, 2 * content.size);
        assert_memory_equal(contents.data + content.size, content.data, content.size);
    }
}

/* Thousands of units can have the same abbreviations, which zstd shrinks far more than zlib can. */
TEST(test_a_repetitive_section_is_read)
{
    AUTO_BUFFER struct buffer content = {0};
    AUTO_BUFFER struct buffer packed = {0};
    while (content.size < CONTENT_BYTES)
        buffer_text(&content, "again");
    struct section section = pack(ZSTD_METHOD, &content, &packed);
    assert_in_range(packed.size, 1, CONTENT_BYTES / 2000);

    AUTO_BUFFER struct buffer storage = {0};
    struct bytes contents;
    assert_ok(section_contents(&object, &section, &storage, &contents));
    assert_int_equal(contents.size, content.size);
}

static struct section claiming(const Elf64_Chdr *header)
{
    return (struct section){.name = ".test",
                            .flags = SHF_COMPRESSED,
                            .bytes = {(const uint8_t *)header, sizeof(*header)}};
}

TEST(test_the_limit_follows_the_size_of_the_file)
{
    static const struct {
        size_t file_size;
        uint64_t limit;
    } cases[] = {{1000, 16 << 20}, {1 << 20, 64 << 20}, {1 << 30, UINT64_C(4) << 30}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        for (uint64_t excess = 0; excess <= 1; excess++) {
            struct object file = {.is_64_bit = true, .image.size = cases[i].file_size};
            Elf64_Chdr header = {.ch_type = ELFCOMPRESS_ZLIB, .ch_size = cases[i].limit + excess};
            struct section section = claiming(&header);
            CLEANUP(section_stream_deinit) struct section_stream stream = {0};
            AUTO_ERROR struct error *error = section_stream_init(&stream, &file, &section);
            assert_int_equal(error && strstr(error->message, "past the limit"), excess);
        }
    }
}

TEST(test_a_section_that_is_needed_whole_has_a_lower_limit)
{
    struct object file = {.is_64_bit = true, .image.size = 1 << 30};
    for (uint64_t excess = 0; excess <= 1; excess++) {
        Elf64_Chdr header = {.ch_type = ELFCOMPRESS_ZLIB, .ch_size = (256 << 20) + excess};
        struct section section = claiming(&header);
        AUTO_BUFFER struct buffer storage = {0};
        AUTO_ERROR struct error *error =
            section_contents(&file, &section, &storage, &(struct bytes){0});
        assert_non_null(strstr(error->message, excess ? "past the limit" : "not decompress"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_stream_decompresses_little_more_than_is_asked_for),
        cmocka_unit_test(test_a_cut_stream_keeps_its_start),
        cmocka_unit_test(test_streams_may_follow_one_another),
        cmocka_unit_test(test_a_repetitive_section_is_read),
        cmocka_unit_test(test_the_limit_follows_the_size_of_the_file),
        cmocka_unit_test(test_a_section_that_is_needed_whole_has_a_lower_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
