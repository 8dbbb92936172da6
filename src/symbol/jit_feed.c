#include "symbol/jit_feed.h"

#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define MAX_MAP_BYTES UINT64_C(2000000000)
#define MAX_DUMP_BYTES UINT64_C(16000000000) /* it holds the code itself too */

enum {
    READ_BYTES = 1 << 20
};

void jit_feed_start(struct jit_feed *feed, const struct jit_files *files, char *path, bool is_dump)
{
    *feed = (struct jit_feed){.files = files, .is_dump = is_dump, .fd = -1};
    feed->path = path;
}

void jit_feed_deinit(struct jit_feed *feed)
{
    if (!feed->path)
        return;
    file_close(&feed->fd);
    jit_index_deinit(&feed->index);
    buffer_deinit(&feed->unparsed);
    perf_map_deinit(&feed->map);
    jitdump_deinit(&feed->dump);
    error_free(feed->problem);
    free(feed->path);
}

/* On the monotonic clock, and not after `now_ns`. */
static uint64_t modified_ns(const struct stat *status, uint64_t now_ns)
{
    uint64_t unix_ns = clock_read_ns(CLOCK_REALTIME);
    uint64_t age_ns = unix_ns - MIN(unix_ns, clock_ns_of(status->st_mtim));
    return now_ns - MIN(now_ns, age_ns);
}

static bool read_tail(const struct jit_feed *feed, uint8_t tail[JIT_FEED_TAIL_BYTES])
{
    size_t size = MIN(feed->offset, JIT_FEED_TAIL_BYTES);
    memset(tail, 0, JIT_FEED_TAIL_BYTES);
    return pread(feed->fd, tail, size, (off_t)(feed->offset - size)) == (ssize_t)size;
}

static bool was_rewritten(const struct jit_feed *feed, const struct stat *status)
{
    uint8_t tail[JIT_FEED_TAIL_BYTES];
    return status->st_ino != feed->seen.st_ino || !read_tail(feed, tail) ||
           memcmp(tail, feed->tail, sizeof(tail)) != 0 ||
           (feed->is_stale && (uint64_t)status->st_size == feed->offset);
}

static void start_over(struct jit_feed *feed, const struct stat *status)
{
    feed->seen = (struct stat){.st_ino = status->st_ino};
    feed->offset = feed->unparsed.size = 0;
    feed->rewritten_ns = feed->changed_ns;
    perf_map_deinit(&feed->map);
    jitdump_deinit(&feed->dump);
    memset(feed->tail, 0, sizeof(feed->tail));
}

/* Some runtimes append to what an earlier holder of the pid left. */
static struct error *pass_over(struct jit_feed *feed, const struct stat *status)
{
    feed->is_stale = true;
    feed->seen = *status;
    feed->offset = status->st_size;
    read_tail(feed, feed->tail);
    return error_new("it is older than the process, so an earlier holder of the pid left it");
}

static struct error *read_more(struct jit_feed *feed, size_t size, struct jit_span written)
{
    struct buffer *unparsed = &feed->unparsed;
    ssize_t got = pread(feed->fd, buffer_reserve(unparsed, size), size, (off_t)feed->offset);
    if (got < 0)
        return error_errno(errno, "reading failed");
    unparsed->size += got;
    feed->offset += got;
    feed->is_behind &= got > 0;
    read_tail(feed, feed->tail);

    struct cursor input = cursor_over(buffer_bytes(unparsed));
    feed->dump.clock_offset_ns = feed->files->clock_offset_ns;
    TRY(feed->is_dump ? jitdump_parse(&feed->dump, &input, written, &feed->index)
                      : perf_map_parse(&feed->map, &input, written, &feed->index));
    unparsed->size = cursor_left(&input);
    if (unparsed->size)
        memmove(unparsed->data, unparsed->data + input.position, unparsed->size);
    else
        buffer_deinit(unparsed);
    return NULL;
}

static struct error *read_changes(struct jit_feed *feed, const struct stat *status, uint64_t now_ns)
{
    uint64_t size = status->st_size;
    uint64_t limit = feed->is_dump ? MAX_DUMP_BYTES : MAX_MAP_BYTES;
    if (size > limit)
        return error_new("it is larger than the limit of %s", text_size(limit).text);

    const struct jit_files *files = feed->files;
    uint64_t changed_ns = modified_ns(status, now_ns);
    if (files->exec_ns && changed_ns > files->exec_ns)
        return NULL;
    if (!feed->is_dump && !feed->changed_ns &&
        changed_ns + JIT_FILE_TIME_SLACK_NS < files->start_ns)
        return pass_over(feed, status);
    if (was_rewritten(feed, status))
        start_over(feed, status);
    feed->is_stale = false;
    feed->changed_ns = changed_ns;

    /* A file that is written anew is a snapshot: its code came at any time since the last one. */
    struct jit_span written = {feed->rewritten_ns ? feed->rewritten_ns : feed->looked_ns,
                               MIN(now_ns, changed_ns + JIT_FILE_TIME_SLACK_NS)};
    uint64_t left = size - MIN(size, feed->offset);
    feed->is_behind = left > READ_BYTES;
    struct error *error = left ? read_more(feed, MIN(left, READ_BYTES), written) : NULL;
    feed->has_failed = error;
    if (!feed->is_behind)
        feed->seen = *status;
    return error;
}

/* The path is looked up each time, since another file may have taken it. */
static struct error *reopen(struct jit_feed *feed)
{
    if (feed->is_dump && feed->fd >= 0)
        return NULL;

    int fd = -1;
    struct error *error = jit_files_open(feed->files, feed->path, &fd);
    if (!error) {
        file_close(&feed->fd);
        feed->fd = fd;
    } else if (error->code == ENOENT && !feed->is_dump) {
        error_free(TAKE(error));
    }
    return error;
}

void jit_feed_read(struct jit_feed *feed)
{
    feed->is_behind = false;
    if (!feed->path || feed->has_failed)
        return;

    uint64_t before_ns = clock_now_ns();
    struct error *error = reopen(feed);
    struct stat status;
    bool has_changed =
        !error && feed->fd >= 0 && !fstat(feed->fd, &status) &&
        (status.st_ino != feed->seen.st_ino || status.st_size != feed->seen.st_size ||
         clock_ns_of(status.st_mtim) != clock_ns_of(feed->seen.st_mtim));
    if (has_changed)
        error = read_changes(feed, &status, clock_now_ns());
    if (error || has_changed) {
        error_free(feed->problem);
        feed->problem = error;
    }

    feed->is_behind &= !error;
    if (!feed->is_behind)
        feed->looked_ns = before_ns;
    if (!has_changed && feed->offset)
        feed->rewritten_ns = 0;
}

void jit_feed_report(const struct jit_feed *feed, struct warnings *warnings)
{
    if (feed->problem)
        warnings_add(warnings, "cannot use %s of %s, so JIT frames may have no names: %s",
                     feed->path, feed->files->owner, feed->problem->message);
    if (feed->map.first_bad_line)
        warnings_add(warnings,
                     "%s of %s: skipped lines that are not \"START SIZE NAME\" in hex, "
                     "the first being line %zu%s",
                     feed->path, feed->files->owner, feed->map.first_bad_line,
                     feed->map.bad_line_has_nul ? "; " TEXT_READER_NUL_ADVICE : "");
    if (!feed->has_failed && feed->map.lines.text.size)
        warnings_add(warnings, "%s of %s: skipped line %zu, which has no newline at its end",
                     feed->path, feed->files->owner, feed->map.lines.line_number + 1);
}
