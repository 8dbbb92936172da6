#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "symbol/namer.h"
#include "tests/unit/symbol/names_elf.h"

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

struct fixture {
    struct profile profile;
    struct warnings warnings;
    struct pool *pool;
    struct namer *namer;
    int kallsyms_fd;
    char kallsyms_path[32];
    int library_fd;
    struct object *library;
    uint32_t library_id;
};

static void fixture_init(struct fixture *fixture)
{
    profile_init(&fixture->profile);
    warnings_init(&fixture->warnings);
    fixture->pool = pool_new(2);
    fixture->kallsyms_fd = memfd_create("kallsyms", 0);
    snprintf(fixture->kallsyms_path, sizeof(fixture->kallsyms_path), "/proc/self/fd/%d",
             fixture->kallsyms_fd);
    fixture->namer = namer_new(&(struct namer_options){
        .profile = &fixture->profile,
        .pool = fixture->pool,
        .warnings = &fixture->warnings,
        .kallsyms_path = fixture->kallsyms_path,
    });

    struct test_elf elf = {0};
    elf_symbol(&elf, PART_SYMTAB, "_Z4worki", TEXT, 0x800, GLOBAL);
    elf_fde(&elf, TEXT + 0x800, 0x100);
    struct bytes image = elf_finish(&elf);
    fixture->library_fd = memfd_create("library", 0);
    assert_ok(file_write_all(fixture->library_fd, image.data, image.size));
    assert_ok(object_open(fixture->library_fd, "/lib/work.so", &fixture->library));
    fixture->library_id = profile_add_object(&fixture->profile, &(struct profile_object){0});
}

static void fixture_deinit(struct fixture *fixture)
{
    namer_free(fixture->namer);
    pool_free(fixture->pool);
    object_release(&fixture->library);
    file_close(&fixture->library_fd);
    file_close(&fixture->kallsyms_fd);
    warnings_deinit(&fixture->warnings);
    profile_deinit(&fixture->profile);
}

#define FIXTURE(name)                                  \
    CLEANUP(fixture_deinit) struct fixture name = {0}; \
    fixture_init(&(name))

static uint32_t library_frame(struct fixture *fixture, uint64_t into_text)
{
    return profile_frame(&fixture->profile, FRAME_NATIVE, fixture->library_id,
                         TEXT - LOAD_BIAS + into_text);
}

static const char *name_of(const struct fixture *fixture, uint32_t id)
{
    const struct profile *profile = &fixture->profile;
    const struct profile_frame *frame = &profile->frames.items[id];
    return profile_text(profile,
                        frame->name_count ? profile->names.items[frame->first_name].function : 0);
}

TEST(test_frames_wait_for_their_object)
{
    FIXTURE(f);
    uint32_t named = library_frame(&f, 5);
    uint32_t unnamed = library_frame(&f, 0x809);
    namer_finish(f.namer);
    assert_string_equal(name_of(&f, named), "");
    assert_false(f.profile.objects.items[f.library_id].has_symbols);

    namer_add_object(f.namer, f.library_id, f.library);
    namer_finish(f.namer);
    assert_string_equal(name_of(&f, named), "work(int)");
    assert_string_equal(name_of(&f, unnamed), "");
    assert_int_equal(f.profile.frames.items[named].function_offset, 5);
    assert_int_equal(f.profile.frames.items[unnamed].function_offset, 9);
    assert_true(f.profile.objects.items[f.library_id].has_symbols);
}

TEST(test_frames_that_come_while_a_job_runs_are_named)
{
    FIXTURE(f);
    namer_add_object(f.namer, f.library_id, f.library);
    for (uint64_t at = 0; at < 0x800; at++) {
        library_frame(&f, at);
        namer_update(f.namer);
        if (at % 7 == 0)
            pool_collect(f.pool);
    }
    namer_finish(f.namer);
    for (uint64_t at = 0; at < 0x800; at++)
        assert_string_equal(name_of(&f, library_frame(&f, at)), "work(int)");
}

TEST(test_a_dropped_object_is_named_then_released_and_may_return)
{
    FIXTURE(f);
    for (uint64_t round = 0; round < 2; round++) {
        uint32_t frame = library_frame(&f, round);
        namer_add_object(f.namer, f.library_id, f.library);
        namer_drop_object(f.namer, f.library_id);
        pool_wait(f.pool);
        assert_string_equal(name_of(&f, frame), "work(int)");
        assert_int_equal(f.library->references, 1);
    }
}

/* Open DWARF shows as one more reference to the file. */
TEST(test_dwarf_of_a_file_in_constant_use_is_read_anew_at_times)
{
    enum {
        PATIENCE = 2,
        ROUNDS = 3,
    };
    FIXTURE(f);
    AUTO_CLOSE int fd = -1;
    AUTO_OBJECT struct object *self = NULL;
    assert_ok(file_open_regular(-1, "/proc/self/exe", &fd));
    assert_ok(object_open(fd, "self", &self));
    namer_add_object(f.namer, f.library_id, self);

    size_t closings = 0;
    for (uint64_t i = 0; i < (uint64_t)ROUNDS * PATIENCE * NAMER_PATIENCES_UNTIL_STALE; i++) {
        library_frame(&f, i);
        namer_finish(f.namer);
        size_t before = self->references;
        namer_rest(f.namer, PATIENCE);
        closings += self->references < before;
    }
    assert_int_equal(closings, ROUNDS);
}

TEST(test_a_file_cut_while_mapped_gives_one_warning)
{
    FIXTURE(f);
    /* A file that was written lately would be copied. */
    assert_int_equal(futimens(f.library_fd, (struct timespec[2]){0}), 0);
    object_release(&f.library);
    assert_ok(object_open(f.library_fd, "/lib/work.so", &f.library));
    namer_add_object(f.namer, f.library_id, f.library);
    assert_int_equal(ftruncate(f.library_fd, 0), 0);
    uint32_t frame = library_frame(&f, 5);
    namer_finish(f.namer);

    assert_string_equal(name_of(&f, frame), "");
    assert_non_null(strstr(warnings_take(&f.warnings), "/lib/work.so: the file was changed"));
    assert_null(warnings_take(&f.warnings));
}

TEST(test_kallsyms_is_read_once_and_only_for_a_kernel_frame)
{
    FIXTURE(f);
    namer_finish(f.namer);

    /* Long enough that lines cross the reader's pieces. */
    enum {
        FUNCTIONS = 5000
    };
    for (unsigned long long i = 0; i < FUNCTIONS; i++)
        dprintf(f.kallsyms_fd, "%llx T function_%llu\n", KERNEL_TEXT + 16 * i, i);

    for (uint64_t i = 0; i < FUNCTIONS; i++) {
        uint32_t frame = profile_frame(&f.profile, FRAME_KERNEL, 0, KERNEL_TEXT + 16 * i + 3);
        namer_finish(f.namer);
        assert_int_equal(ftruncate(f.kallsyms_fd, 0), 0);

        AUTO_FREE char *expected = xformat("function_%d", (int)i);
        assert_string_equal(name_of(&f, frame), expected);
    }
    assert_null(warnings_take(&f.warnings));
}

TEST(test_unreadable_kallsyms_gives_one_warning)
{
    FIXTURE(f);
    strcpy(f.kallsyms_path, "/proc/self/no_kallsyms");
    for (uint64_t i = 0; i < 2; i++) {
        uint32_t frame = profile_frame(&f.profile, FRAME_KERNEL, 0, KERNEL_TEXT + i);
        namer_finish(f.namer);
        assert_string_equal(name_of(&f, frame), "");
    }
    assert_string_equal(warnings_take(&f.warnings), "kernel frames have no names: "
                                                    "/proc/self/no_kallsyms: cannot open it: "
                                                    "No such file or directory");
    assert_null(warnings_take(&f.warnings));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* First: the SIGBUS handler is set once, and cmocka replaces it for each later test. */
        cmocka_unit_test(test_a_file_cut_while_mapped_gives_one_warning),
        cmocka_unit_test(test_frames_wait_for_their_object),
        cmocka_unit_test(test_frames_that_come_while_a_job_runs_are_named),
        cmocka_unit_test(test_a_dropped_object_is_named_then_released_and_may_return),
        cmocka_unit_test(test_dwarf_of_a_file_in_constant_use_is_read_anew_at_times),
        cmocka_unit_test(test_kallsyms_is_read_once_and_only_for_a_kernel_frame),
        cmocka_unit_test(test_unreadable_kallsyms_gives_one_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
