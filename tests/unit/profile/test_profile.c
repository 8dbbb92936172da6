#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "profile/copy.h"
#include "profile/merge.h"
#include "profile/reader.h"
#include "profile/writer.h"
#include "tests/unit/unit.h"

enum {
    RATE = 999,
    PERIOD_NS = NS_PER_SECOND / RATE,
    JITTER_NS = 20000,
};

/* Makes a profile as the recorder does, and keeps the samples that the writer takes. */
struct recorder {
    struct profile profile;
    struct profile_writer *writer;
    int fd;
    uint64_t random;
    VECTOR(struct profile_sample) samples;
};

static void recorder_init(struct recorder *recorder)
{
    *recorder = (struct recorder){.fd = memfd_create("recording", 0), .random = 1};
    recorder->writer = profile_writer_new(recorder->fd);
    struct profile *profile = &recorder->profile;
    profile_init(profile);

    uint32_t name = profile_string(profile, "app");
    vector_push(&profile->series, (struct profile_series){name, name, 0, name});
    vector_push(&profile->warnings, name);
    profile_set_property(profile, PROFILE_ENGINE, "bpf");
    profile_thread(profile, &(struct profile_thread){.pid = UINT32_MAX, .tid = 7, .name = name});
    profile_add_object(
        profile, &(struct profile_object){.path = name, .image = {(const uint8_t *)"\0ELF", 4}});
}

static void recorder_deinit(struct recorder *recorder)
{
    profile_writer_free(recorder->writer);
    profile_deinit(&recorder->profile);
    vector_deinit(&recorder->samples);
    file_close(&recorder->fd);
}
#define AUTO_RECORDER CLEANUP(recorder_deinit)

static uint32_t draw(struct recorder *recorder, uint32_t limit)
{
    recorder->random = recorder->random * 6364136223846793005 + 1442695040888963407;
    return (recorder->random >> 32) % limit;
}

static void add_sample(struct recorder *recorder, uint32_t stack)
{
    struct profile_sample sample = {
        .time_ns = recorder->samples.count * PERIOD_NS + draw(recorder, JITTER_NS),
        .count = 1,
        .value = PERIOD_NS,
        .stack = stack,
    };
    vector_push(&recorder->profile.samples, sample);
    vector_push(&recorder->samples, sample);
    if (recorder->samples.count % RATE == 0)
        assert_ok(profile_writer_flush(recorder->writer, &recorder->profile));
}

static uint32_t invent_function(struct recorder *recorder)
{
    static const char *const words[] = {
        "tree", "gimple", "expand", "fold",  "build", "decl", "type",  "rtx",
        "insn", "bitmap", "hash",   "table", "pass",  "edge", "block", "template",
    };
    static const char *const types[] = {"tree_node*", "int", "rtx_def*", "bool", "gimple const&"};
    AUTO_BUFFER struct buffer name = {0};
    for (int i = 0; i < 5; i++)
        buffer_format(&name, "%s%c", words[draw(recorder, ARRAY_SIZE(words))], i < 4 ? '_' : '(');
    for (int i = 0; i < 3; i++)
        buffer_format(&name, "%s%s", types[draw(recorder, ARRAY_SIZE(types))], i < 2 ? ", " : ")");
    return profile_string(&recorder->profile, buffer_string(&name));
}

/* Each sample brings ten new stack nodes, three new frames and a new name, all at random. */
static void record_like_a_compiler(struct recorder *recorder, int sample_count)
{
    struct profile *profile = &recorder->profile;
    for (int i = 0; i < sample_count; i++) {
        uint32_t function = invent_function(recorder);
        uint32_t stack = draw(recorder, profile->stacks.count);
        for (int depth = 0; depth < 10; depth++) {
            bool is_new = depth >= 7 || !profile->frames.count;
            uint32_t frame = is_new
                                 ? profile_frame(profile, FRAME_NATIVE, 0, draw(recorder, 1 << 24))
                                 : draw(recorder, profile->frames.count);
            struct profile_name name = {.function = function - draw(recorder, function)};
            if (is_new)
                profile_name_frame(profile, frame, draw(recorder, 2000), &name, 1);
            stack = profile_stack(profile, stack, frame);
        }
        add_sample(recorder, stack);
    }
}

static void finish(struct recorder *recorder, struct buffer *file)
{
    assert_ok(profile_writer_finish(recorder->writer, &recorder->profile));
    lseek(recorder->fd, 0, SEEK_SET);
    assert_ok(file_read_fd(recorder->fd, SIZE_MAX, file));
}

/* Whether the bytes read with neither an error nor a warning. */
static bool reads_cleanly(struct profile *profile, const uint8_t *bytes, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("copy", 0);
    assert_ok(file_write_all(fd, bytes, size));
    lseek(fd, 0, SEEK_SET);

    CLEANUP(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings);
    profile_init(profile);
    AUTO_ERROR struct error *error = profile_read(profile, fd, "copy", &warnings);
    return !error && !warnings_take(&warnings);
}

TEST(test_equal_frames_and_stacks_share_an_id)
{
    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    assert_int_equal(profile_frame(&profile, FRAME_JIT, 1, 64), 0);
    assert_int_equal(profile_frame(&profile, FRAME_JIT, 2, 64), 1);
    assert_int_equal(profile_frame(&profile, FRAME_KERNEL, 1, 64), 2);
    assert_int_equal(profile_frame(&profile, FRAME_JIT, 1, 64), 0);
    assert_int_equal(profile_stack(&profile, 0, 0), 1);
    assert_int_equal(profile_stack(&profile, 1, 0), 2);
    assert_int_equal(profile_stack(&profile, 0, 0), 1);
}

TEST(test_long_string_is_cut_between_characters)
{
    AUTO_PROFILE struct profile profile;
    profile_init(&profile);
    AUTO_BUFFER struct buffer text = {0};
    while (text.size <= PROFILE_MAX_STRING_BYTES)
        buffer_text(&text, "é");

    const char *kept = profile_text(&profile, profile_string(&profile, buffer_string(&text)));
    assert_int_equal(strlen(kept), PROFILE_MAX_STRING_BYTES - 1);
    assert_string_equal(kept + strlen(kept) - strlen("é…"), "é…");
}

TEST(test_one_large_flush_of_equal_samples_is_read_back)
{
    AUTO_RECORDER struct recorder recorder;
    recorder_init(&recorder);
    vector_resize(&recorder.profile.samples, 1000000);

    AUTO_BUFFER struct buffer file = {0};
    finish(&recorder, &file);
    AUTO_PROFILE struct profile read;
    assert_true(reads_cleanly(&read, file.data, file.size));
    assert_int_equal(read.samples.count, 1000000);
    assert_in_range(file.size, 100000, 120000);
}

TEST(test_a_compiler_takes_under_64_bytes_a_sample)
{
    AUTO_RECORDER struct recorder recorder;
    recorder_init(&recorder);
    record_like_a_compiler(&recorder, 3000);
    AUTO_BUFFER struct buffer file = {0};
    finish(&recorder, &file);
    print_message("%zu bytes\n", file.size);
    assert_in_range(file.size / 3000, 1, 63);
}

TEST(test_a_steady_program_takes_under_5_bytes_a_sample)
{
    AUTO_RECORDER struct recorder recorder;
    recorder_init(&recorder);
    record_like_a_compiler(&recorder, 10);
    while (recorder.samples.count < 5000)
        add_sample(&recorder, draw(&recorder, recorder.profile.stacks.count));
    AUTO_BUFFER struct buffer file = {0};
    finish(&recorder, &file);
    print_message("%zu bytes\n", file.size);
    assert_in_range(file.size / 5000, 1, 4);
}

TEST(test_writer_stays_failed_after_a_full_disk)
{
    AUTO_RECORDER struct recorder recorder;
    recorder_init(&recorder);
    AUTO_CLOSE int disk = dup(recorder.fd);
    AUTO_CLOSE int full = open("/dev/full", O_WRONLY);
    dup2(full, recorder.fd);
    AUTO_ERROR struct error *first = profile_writer_flush(recorder.writer, &recorder.profile);
    dup2(disk, recorder.fd);
    AUTO_ERROR struct error *second = profile_writer_finish(recorder.writer, &recorder.profile);

    assert_true(first && first->code == ENOSPC && second && second->code == ENOSPC);
    assert_int_equal(lseek(disk, 0, SEEK_END), 0);
}

TEST(test_merge_keeps_kernels_and_processes_apart)
{
    struct recorder recorders[2];
    for (int i = 0; i < 2; i++) {
        recorder_init(&recorders[i]);
        struct profile *profile = &recorders[i].profile;
        uint32_t frame = profile_frame(profile, FRAME_KERNEL, 1, 4096);
        struct profile_name name = {.function = profile_string(profile, i ? "second" : "first")};
        profile_name_frame(profile, frame, 0, &name, 1);
        add_sample(&recorders[i], profile_stack(profile, 0, frame));
    }

    struct profile *merged = &recorders[0].profile;
    profile_merge(merged, &recorders[1].profile);
    assert_int_equal(merged->samples.count, 2);
    for (int i = 0; i < 2; i++) {
        const struct profile_sample *sample = &merged->samples.items[i];
        uint32_t name = merged->frames.items[merged->stacks.items[sample->stack].frame].first_name;
        assert_string_equal(profile_text(merged, merged->names.items[name].function),
                            i ? "second" : "first");
        assert_int_equal(merged->threads.items[sample->thread].process, i);
    }
    recorder_deinit(&recorders[0]);
    recorder_deinit(&recorders[1]);
}

static uint32_t runtime_stack(struct profile *profile, const char *function)
{
    uint32_t frame = profile_runtime_frame(profile, LANGUAGE_PYTHON, 0, 7);
    struct profile_name name = {.function = profile_string(profile, function)};
    profile_name_frame(profile, frame, 0, &name, 1);
    return profile_stack(profile, 0, frame);
}

static const char *leaf_name(const struct profile *profile, uint32_t stack)
{
    uint32_t name = profile->frames.items[profile->stacks.items[stack].frame].first_name;
    return profile_text(profile, profile->names.items[name].function);
}

TEST(test_copy_takes_only_what_is_used_and_mixes_up_nothing)
{
    struct recorder from;
    struct recorder into;
    recorder_init(&from);
    recorder_init(&into);
    uint32_t own = runtime_stack(&into.profile, "own");
    size_t frames_before = into.profile.frames.count;
    size_t series_before = into.profile.series.count;

    add_sample(&from, runtime_stack(&from.profile, "copied"));
    uint32_t unused = profile_frame(&from.profile, FRAME_KERNEL, 0, 4096);
    struct profile_sample samples[] = {from.profile.samples.items[0],
                                       from.profile.samples.items[0]};
    samples[0].time_ns = 99;
    samples[0].stack = profile_stack(&from.profile, 0, unused);
    samples[1].time_ns = 150;
    for (int i = 0; i < 2; i++)
        profile_copy(
            &into.profile, &from.profile,
            &(struct profile_copy_options){samples, ARRAY_SIZE(samples), -100, NULL, NULL});

    assert_int_equal(into.profile.samples.count, 2);
    assert_int_equal(into.profile.frames.count, frames_before + 1);
    assert_int_equal(into.profile.series.count, series_before);
    assert_string_equal(leaf_name(&into.profile, own), "own");
    vector_for_each (sample, &into.profile.samples) {
        assert_int_equal(sample->time_ns, 50);
        assert_string_equal(leaf_name(&into.profile, sample->stack), "copied");
    }
    recorder_deinit(&from);
    recorder_deinit(&into);
}

/* Thread 0 waits on CPU 3 in a task, until thread 77 wakes it. */
static void add_wait(struct profile *profile)
{
    struct profile_task task = {UINT64_MAX, profile_string(profile, "handler")};
    struct profile_thread waker = {.tid = 77, .name = profile_string(profile, "waker")};
    struct profile_cause cause = {.address = 4096, .waker = 1 + profile_thread(profile, &waker)};
    cause.kind = profile_string(profile, "pipe");
    cause.name = profile_string(profile, "pipe:[5]");
    cause.ended_by = profile_string(profile, "thread");

    struct profile_sample sample = {.count = 1};
    profile_set_context(profile, &sample,
                        (struct profile_context){profile_string(profile, "too_deep"), 1 + 3,
                                                 profile_task(profile, &task),
                                                 profile_cause(profile, &cause)});
    vector_push(&profile->samples, sample);
}

static void assert_is_wait(const struct profile *profile, const struct profile_sample *sample)
{
    struct profile_context context = profile_context_of(profile, sample);
    assert_true(sample->is_truncated);
    assert_string_equal(profile_text(profile, context.stop_reason), "too_deep");
    assert_int_equal(context.cpu, 1 + 3);
    assert_int_equal(profile->tasks.items[context.task].id, UINT64_MAX);
    assert_string_equal(profile_text(profile, profile->tasks.items[context.task].name), "handler");

    const struct profile_cause *cause = &profile->causes.items[context.cause];
    assert_int_equal(cause->address, 4096);
    assert_string_equal(profile_text(profile, cause->kind), "pipe");
    assert_string_equal(profile_text(profile, cause->name), "pipe:[5]");
    assert_string_equal(profile_text(profile, cause->ended_by), "thread");
    const struct profile_thread *waker = &profile->threads.items[cause->waker - 1];
    assert_int_equal(waker->tid, 77);
    assert_int_equal(waker->process, profile->threads.items[sample->thread].process);
}

TEST(test_cpu_task_and_cause_survive_a_copy_and_a_merge)
{
    struct recorder from;
    struct recorder into;
    recorder_init(&from);
    recorder_init(&into);
    add_wait(&from.profile);

    /* So that no id is the same in both. */
    struct profile *profile = &into.profile;
    uint32_t other = profile_string(profile, "other");
    profile_thread(profile, &(struct profile_thread){.name = other});
    profile_task(profile, &(struct profile_task){.name = other});
    profile_cause(profile, &(struct profile_cause){.name = other});
    profile_set_context(profile, &(struct profile_sample){0}, (struct profile_context){.cpu = 1});

    profile_copy(profile, &from.profile,
                 &(struct profile_copy_options){from.profile.samples.items, .sample_count = 1});
    profile_merge(profile, &from.profile);
    assert_int_equal(profile->samples.count, 2);
    vector_for_each (sample, &profile->samples)
        assert_is_wait(profile, sample);
    recorder_deinit(&from);
    recorder_deinit(&into);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equal_frames_and_stacks_share_an_id),
        cmocka_unit_test(test_long_string_is_cut_between_characters),
        cmocka_unit_test(test_one_large_flush_of_equal_samples_is_read_back),
        cmocka_unit_test(test_a_compiler_takes_under_64_bytes_a_sample),
        cmocka_unit_test(test_a_steady_program_takes_under_5_bytes_a_sample),
        cmocka_unit_test(test_writer_stays_failed_after_a_full_disk),
        cmocka_unit_test(test_merge_keeps_kernels_and_processes_apart),
        cmocka_unit_test(test_copy_takes_only_what_is_used_and_mixes_up_nothing),
        cmocka_unit_test(test_cpu_task_and_cause_survive_a_copy_and_a_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
