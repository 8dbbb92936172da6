#include "base/buffer.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "symbol/jit_space.h"
#include "symbol/jitdump.h"
#include "symbol/perf_map.h"
#include "unit.h"

#define AUTO_DUMP CLEANUP(jitdump_deinit)
#define AUTO_INDEX CLEANUP(jit_index_deinit)

static const char *name_at(const struct jit_index *index, uint64_t address, uint64_t time_ns)
{
    const struct jit_code *code = jit_index_find(index, address, time_ns).code;
    return code ? code->name : "";
}

static size_t parse_map(struct perf_map *map, struct jit_index *index, const char *text,
                        struct jit_span written)
{
    struct cursor input = cursor_over((struct bytes){(const uint8_t *)text, strlen(text)});
    assert_ok(perf_map_parse(map, &input, written, index));
    return map->lines.text.size;
}

TEST(test_untidy_map_reads_like_a_clean_one)
{
    AUTO_INDEX struct jit_index index = {0};
    CLEANUP(perf_map_deinit) struct perf_map map = {0};
    const char *text = "\xef\xbb\xbf"
                       "1f0 20 a b\r\n\r\n  0XAB00\t0x10  c \nno\n100000 ffffffff big\n5 5 hal";
    assert_int_equal(parse_map(&map, &index, text, (struct jit_span){0}), strlen("5 5 hal"));

    assert_int_equal(map.first_bad_line, 4);
    assert_string_equal(name_at(&index, 0x1ef, 0), "");
    assert_string_equal(name_at(&index, 0x1f0, 0), "a b");
    assert_string_equal(name_at(&index, 0x20f, 0), "a b");
    assert_string_equal(name_at(&index, 0x210, 0), "");
    assert_string_equal(name_at(&index, 0xab0f, 0), "c");
    assert_string_equal(name_at(&index, 0x100000000, 0), "big");
}

TEST(test_reuse_is_in_doubt_only_between_two_looks)
{
    AUTO_INDEX struct jit_index index = {0};
    struct perf_map map = {0};
    parse_map(&map, &index, "1000 10 old\n", (struct jit_span){10, 20});
    parse_map(&map, &index, "800 8000 new\n", (struct jit_span){30, 40});

    assert_true(jit_index_find(&index, 0x1000, 5).is_later);
    assert_string_equal(name_at(&index, 0x1000, 5), "old");
    assert_string_equal(name_at(&index, 0x1000, 29), "old");
    assert_string_equal(name_at(&index, 0x1000, 35), "new");
    assert_string_equal(jit_index_find(&index, 0x1000, 35).rival->name, "old");
    assert_null(jit_index_find(&index, 0x1000, 40).rival);
}

static void add_record(struct buffer *file, uint32_t kind, uint64_t time, const uint64_t *words,
                       size_t size)
{
    uint64_t header[] = {table_key(size + 2 * sizeof(uint64_t), kind), time};
    buffer_append(file, header, sizeof(header));
    buffer_append(file, words, size);
}

/* "f", with line 7 of "abcdefg" from offset 4, is loaded, moved, and followed by "g". */
static void make_dump(struct buffer *file)
{
    const uint32_t header[10] = {0x4a695444, 1, sizeof(header)};
    const uint64_t lines[] = {0x1000, 1, 0x1004, 7, 0x67666564636261};
    const uint64_t load[] = {0, 0x1000, 0x1000, 0x10, 0, 'f'};
    const uint64_t move[] = {0, 0x2000, 0x1000, 0x2000, 0x10, 0};
    const uint64_t reuse[] = {0, 0x1000, 0x1000, 0x10, 1, 'g'};
    buffer_append(file, header, sizeof(header));
    add_record(file, 2, 10, lines, sizeof(lines));
    add_record(file, 0, 10, load, sizeof(load));
    add_record(file, 1, 20, move, sizeof(move));
    add_record(file, 0, 30, reuse, sizeof(reuse));
}

TEST(test_dump_that_grows_byte_by_byte)
{
    AUTO_BUFFER struct buffer file = {0};
    AUTO_INDEX struct jit_index index = {0};
    AUTO_DUMP struct jitdump dump = {0};
    make_dump(&file);
    for (struct cursor input = {.data = file.data}; input.size <= file.size; input.size++)
        assert_ok(jitdump_parse(&dump, &input, (struct jit_span){0}, &index));

    assert_string_equal(name_at(&index, 0x1004, 29), "f");
    assert_string_equal(name_at(&index, 0x1004, 30), "g");
    struct jit_match moved = jit_index_find(&index, 0x2004, 30);
    assert_string_equal(moved.code->name, "f");
    assert_null(jit_match_line(&moved, 0x2003));
    assert_int_equal(jit_match_line(&moved, 0x2004)->line, 7);
    assert_string_equal(jit_match_line(&moved, 0x2004)->file, "abcdefg");
}

TEST(test_node_18_repeats_a_file_by_its_mark)
{
    const uint32_t header[10] = {0x4a695444, 1, sizeof(header), 0, 0xdeadbeef};
    /* V8 adds 0x40 to addresses. Line 7 is in "abcdefghijklmno", and line 9 in the same file. */
    const uint64_t lines[] = {0x1000, 2, 0x1044, 7, 0x6867666564636261, 0x006f6e6d6c6b6a69,
                              0x1048, 9, 0xff};
    const uint64_t load[] = {0, 0x1000, 0x1000, 0x10, 0, 'f'};
    AUTO_BUFFER struct buffer file = {0};
    buffer_append(&file, header, sizeof(header));
    add_record(&file, 2, 10, lines, sizeof(lines));
    add_record(&file, 0, 10, load, sizeof(load));

    AUTO_INDEX struct jit_index index = {0};
    AUTO_DUMP struct jitdump dump = {0};
    struct cursor input = cursor_over(buffer_bytes(&file));
    assert_ok(jitdump_parse(&dump, &input, (struct jit_span){0}, &index));

    struct jit_match match = jit_index_find(&index, 0x1008, 10);
    assert_int_equal(jit_match_line(&match, 0x1008)->line, 9);
    assert_string_equal(jit_match_line(&match, 0x1008)->file, "abcdefghijklmno");
}

static void assert_repairs(const struct v8_scripts *scripts, const char *code, const char *script,
                           const char *expected)
{
    AUTO_FREE char *written = xstrdup(script);
    memset(written, 0, MIN(strlen(script), 16));
    struct bytes name =
        v8_scripts_repair(scripts, code, (struct bytes){(uint8_t *)written, strlen(script)});
    assert_true(bytes_are(name, expected) || (!name.size && !*expected));
}

TEST(test_a_freed_script_name_is_repaired_unless_two_scripts_fit)
{
    CLEANUP(v8_scripts_deinit) struct v8_scripts scripts = {0};
    const char *fast = "JS:*get f /app/a.js:1:2";
    v8_scripts_learn(&scripts, fast);
    v8_scripts_learn(&scripts, "JS:^g /app/node_modules/x/y.js:3:4");
    assert_repairs(&scripts, fast, "/app/a.js", "/app/a.js");
    assert_repairs(&scripts, fast, "/app/node_modules/x/y.js", "/app/node_modules/x/y.js");
    assert_repairs(&scripts, fast, "/app/node_modules/x/z.js", "");

    v8_scripts_learn(&scripts, "JS:^h /app/b.js:1:2");
    assert_repairs(&scripts, fast, "/app/a.js", "");
    assert_repairs(&scripts, "JS:^h /app/b.js:1:2", "/app/b.js", "/app/b.js");
    /* Node 18 gives no column. */
    assert_repairs(&scripts, "Function:^h /app/c.js:1", "/app/c.js", "/app/c.js");
}

TEST(test_damage_spares_the_records_before_it)
{
    const size_t last_record_bytes = 64;
    AUTO_BUFFER struct buffer file = {0};
    make_dump(&file);
    for (size_t i = 0; i < file.size; i++) {
        AUTO_INDEX struct jit_index index = {0};
        struct cursor input = cursor_over(buffer_bytes(&file));
        file.data[i] ^= UINT8_MAX;
        AUTO_DUMP struct jitdump dump = {0};
        error_free(jitdump_parse(&dump, &input, (struct jit_span){0}, &index));
        file.data[i] ^= UINT8_MAX;
        if (i >= file.size - last_record_bytes)
            assert_string_equal(name_at(&index, 0x2004, 20), "f");
    }
}

TEST(test_pruning_keeps_every_later_answer_and_a_flat_size)
{
    enum {
        CACHE_BYTES = 4096,
        ROUNDS = 20,
        CODES_PER_ROUND = 500,
        LAG_NS = 50,
    };
    AUTO_INDEX struct jit_index whole = {0};
    AUTO_INDEX struct jit_index pruned = {0};
    uint64_t now_ns = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < CODES_PER_ROUND; i++) {
            now_ns++;
            AUTO_FREE char *line = xformat("%zx %zx f%zu\n", (size_t)(now_ns * 2531 % CACHE_BYTES),
                                           (size_t)(1 + now_ns * 37 % 300), (size_t)now_ns);
            struct jit_span written = {now_ns - 1, now_ns};
            parse_map(&(struct perf_map){0}, &whole, line, written);
            parse_map(&(struct perf_map){0}, &pruned, line, written);
        }

        jit_index_prune(&pruned, now_ns - LAG_NS);
        assert_in_range(pruned.codes.count, LAG_NS, CODES_PER_ROUND / 2);
        assert_int_equal(intern_count(&pruned.strings), pruned.codes.count);
        for (uint64_t address = 0; address < CACHE_BYTES; address++) {
            for (uint64_t time_ns = now_ns - LAG_NS; time_ns <= now_ns; time_ns += LAG_NS / 2)
                assert_string_equal(name_at(&pruned, address, time_ns),
                                    name_at(&whole, address, time_ns));
        }
    }
}

TEST(test_pruning_keeps_the_lines_of_moved_code)
{
    AUTO_BUFFER struct buffer file = {0};
    AUTO_INDEX struct jit_index index = {0};
    make_dump(&file);
    struct cursor input = cursor_over(buffer_bytes(&file));
    AUTO_DUMP struct jitdump dump = {0};
    assert_ok(jitdump_parse(&dump, &input, (struct jit_span){0}, &index));
    jit_index_prune(&index, 30);

    assert_int_equal(index.codes.count, 2);
    struct jit_match moved = jit_index_find(&index, 0x2004, 30);
    assert_int_equal(jit_match_line(&moved, 0x2004)->line, 7);
    assert_string_equal(jit_match_line(&moved, 0x2004)->file, "abcdefg");
}

enum {
    OVERWRITES = 10000
};

static size_t codes_left_after_compaction(bool has_child)
{
    struct jit_files *files =
        xmemdup(&(struct jit_files){.references = 1 + has_child, .root_fd = -1}, sizeof(*files));
    struct jit_space *space = jit_space_new(files, NULL);
    for (uint64_t time_ns = 1; time_ns <= OVERWRITES; time_ns++)
        parse_map(&space->map.map, &space->map.index, "1000 10 f\n",
                  (struct jit_span){time_ns, time_ns});
    assert_true(jit_space_is_bloated(space));

    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    jit_space_frame(space, &profile, &(uint32_t){0}, 0x1000, 2 * NS_PER_SECOND);
    jit_space_forget_frames(space);
    assert_false(jit_space_is_bloated(space));

    size_t count = space->map.index.codes.count;
    jit_space_free(space);
    free(files);
    return count;
}

TEST(test_overwritten_code_is_forgotten_unless_a_child_may_run_it)
{
    assert_int_equal(codes_left_after_compaction(false), 1);
    assert_int_equal(codes_left_after_compaction(true), OVERWRITES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_untidy_map_reads_like_a_clean_one),
        cmocka_unit_test(test_reuse_is_in_doubt_only_between_two_looks),
        cmocka_unit_test(test_dump_that_grows_byte_by_byte),
        cmocka_unit_test(test_node_18_repeats_a_file_by_its_mark),
        cmocka_unit_test(test_a_freed_script_name_is_repaired_unless_two_scripts_fit),
        cmocka_unit_test(test_damage_spares_the_records_before_it),
        cmocka_unit_test(test_pruning_keeps_every_later_answer_and_a_flat_size),
        cmocka_unit_test(test_pruning_keeps_the_lines_of_moved_code),
        cmocka_unit_test(test_overwritten_code_is_forgotten_unless_a_child_may_run_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
