/* speedscope's own format, with a "sampled" profile for each thread. */
#include <inttypes.h>

#include "analysis/labels.h"
#include "analysis/tracks.h"
#include "format/format.h"
#include "format/json_text.h"

#define TIME_METRIC "nanoseconds"

struct speedscope {
    struct sink *sink;
    const struct selection *selection;
    bool is_timed;
    struct tracks tracks;
    struct labels labels; /* speedscope's frames */
    struct intern lists;  /* of labels, as JSON without brackets */
    uint32_t *list_ids;   /* for each of the profile's frames, its list + 1 */
    VECTOR(uint32_t) path;
    VECTOR(uint64_t) weights;
};

static void speedscope_deinit(struct speedscope *file)
{
    tracks_deinit(&file->tracks);
    labels_deinit(&file->labels);
    intern_deinit(&file->lists);
    free(file->list_ids);
    vector_deinit(&file->path);
    vector_deinit(&file->weights);
}

static struct bytes list_of_frame(struct speedscope *file, uint32_t frame)
{
    if (!file->list_ids[frame]) {
        uint32_t ids[PROFILE_MAX_NAMES];
        size_t count = labels_of_frame(&file->labels, frame, ids);
        AUTO_BUFFER struct buffer list = {0};
        for (size_t i = 0; i < count; i++) {
            json_text_number(&list, ids[i]);
            buffer_u8(&list, ',');
        }
        file->list_ids[frame] = intern_add_string(&file->lists, buffer_string(&list)) + 1;
    }
    return intern_bytes(&file->lists, file->list_ids[frame] - 1);
}

static void put_mark(struct speedscope *file, const char *mark)
{
    json_text_number(&file->sink->text, labels_add(&file->labels, LABEL_UNKNOWN, mark, ""));
    buffer_u8(&file->sink->text, ',');
}

static void put_stack(struct speedscope *file, const struct profile_sample *sample)
{
    struct buffer *out = &file->sink->text;
    const struct profile_stack *stacks = file->selection->profile->stacks.items;
    for (uint32_t stack = sample->stack; stack; stack = stacks[stack].parent)
        vector_push(&file->path, stacks[stack].frame);

    buffer_u8(out, '[');
    size_t start = out->size;
    if (sample->is_truncated)
        put_mark(file, LABEL_TRUNCATED);
    while (file->path.count) {
        struct bytes list = list_of_frame(file, file->path.items[--file->path.count]);
        buffer_append(out, list.data, list.size);
    }
    if (out->size == start)
        put_mark(file, LABEL_NO_FRAMES);
    out->data[out->size - 1] = ']';
}

/*
 * speedscope lays samples end to end, and takes an empty stack for a gap that counts in no share.
 * A gap within one period is the timer's jitter, which would cut every caller into slices.
 * Returns where the last sample ends.
 */
static uint64_t put_samples(struct speedscope *file, const struct track *track, uint64_t at)
{
    struct buffer *out = &file->sink->text;
    file->weights.count = 0;
    for (size_t i = 0; i < track->count && !file->sink->error; i++) {
        const struct profile_sample *sample = track->samples[i];
        json_text_comma(out, i);
        if (file->is_timed && sample->time_ns > at &&
            sample->time_ns - at >= file->tracks.period_ns) {
            buffer_text(out, "[],");
            vector_push(&file->weights, sample->time_ns - at);
            at = sample->time_ns;
        }

        put_stack(file, sample);
        vector_push(&file->weights, selection_weight(file->selection, sample));
        at += selection_weight(file->selection, sample);
        sink_drain(file->sink);
    }
    return at;
}

static void put_profile(struct speedscope *file, const struct track *track)
{
    struct buffer *out = &file->sink->text;
    const struct profile_thread *thread = track->thread;
    AUTO_FREE char *name =
        xformat("%s (pid %" PRIu32 ", tid %" PRIu32 ")",
                labels_thread_name(profile_text(file->selection->profile, thread->name)),
                thread->pid, thread->tid);
    const char *unit = selection_is_in_bytes(file->selection) ? "bytes" : "none";
    buffer_text(out, "\n{\"type\":\"sampled\"");
    json_text_member(out, "name", track->count ? name : "no samples");
    json_text_member(out, "unit", file->is_timed ? "nanoseconds" : unit);

    buffer_text(out, ",\"samples\":[");
    uint64_t start = file->is_timed && track->count ? track->samples[0]->time_ns : 0;
    uint64_t end = put_samples(file, track, start);

    buffer_text(out, "],\"weights\":[");
    for (size_t i = 0; i < file->weights.count; i++) {
        json_text_comma(out, i);
        json_text_number(out, file->weights.items[i]);
        sink_drain(file->sink);
    }
    buffer_format(out, "],\"startValue\":%" PRIu64 ",\"endValue\":%" PRIu64 "}", start, end);
}

static void put_frames(struct speedscope *file)
{
    struct buffer *out = &file->sink->text;
    for (size_t i = 0; i < file->labels.list.count; i++) {
        const struct label *label = &file->labels.list.items[i];
        json_text_comma(out, i);
        buffer_text(out, "\n{\"name\":");
        json_text_string(out, label->text);
        if (*label->module)
            json_text_member(out, "file", label->module);
        buffer_u8(out, '}');
        sink_drain(file->sink);
    }
}

void format_speedscope(struct sink *sink, const struct selection *selection,
                       const struct format_options *options)
{
    (void)options;
    /* The weights are the only time axis, so time is the default wherever the event has it. */
    AUTO_SELECTION struct selection timed = {0};
    selection_init_like(&timed, selection, TIME_METRIC);
    const struct selection *shown =
        selection->is_default_metric && *timed.metric ? &timed : selection;

    CLEANUP(speedscope_deinit)
    struct speedscope file = {
        .sink = sink,
        .selection = shown,
        .is_timed = !strcmp(shown->metric, TIME_METRIC),
        .labels = {.profile = selection->profile, .by_module = true, .by_line = selection->lines},
        .list_ids = xcalloc(selection->profile->frames.count + 1, sizeof(*file.list_ids)),
    };
    tracks_init(&file.tracks, shown);

    struct buffer *out = &sink->text;
    AUTO_BUFFER struct buffer title = {0};
    selection_title(selection, &title);
    buffer_text(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\"");
    json_text_member(out, "exporter", "hotwick");
    json_text_member(out, "name", buffer_string(&title));
    buffer_format(out, ",\"activeProfileIndex\":%zu,\"profiles\":[", file.tracks.heaviest);
    for (size_t i = 0; i < file.tracks.list.count; i++) {
        json_text_comma(out, i);
        put_profile(&file, &file.tracks.list.items[i]);
    }
    buffer_text(out, "],\"shared\":{\"frames\":[");
    put_frames(&file);
    buffer_text(out, "]}}\n");
}
