#include "analysis/selection.h"

#include "analysis/advice.h"
#include "profile/heap.h"

static bool is_named(const struct profile *profile, uint32_t string, const char *name)
{
    return string && !strcasecmp(profile_text(profile, string), name);
}

static void list_once(struct buffer *list, struct table *listed, const struct profile *profile,
                      uint32_t string)
{
    if (!string || table_get(listed, string))
        return;
    table_set(listed, string, true);
    buffer_format(list, "%s%s", list->size ? ", " : "", profile_text(profile, string));
}

/* Sets `*event` to a string, or to 0 if the profile has no event and none was asked for. */
static struct error *choose_event(const struct profile *profile, const char *name, uint32_t *event)
{
    AUTO_BUFFER struct buffer list = {0};
    AUTO_TABLE struct table listed = {0};
    *event = 0;
    vector_for_each (series, &profile->series) {
        /* Probes may differ in letter case alone, so an exact match wins. */
        if (!name || !strcmp(profile_text(profile, series->event), name)) {
            *event = series->event;
            return NULL;
        }
        if (is_named(profile, series->event, name))
            *event = series->event;
        list_once(&list, &listed, profile, series->event);
    }

    if (*event || !name)
        return NULL;
    return error_new("it has no event '%s'; it has: %s", name,
                     list.size ? buffer_string(&list) : "none");
}

static uint32_t default_metric(const struct profile *profile, uint32_t event)
{
    uint32_t first = 0;
    vector_for_each (series, &profile->series) {
        if (series->event == event && series->default_metric)
            return series->default_metric;
        if (series->event == event && !first)
            first = series->count_metric ? series->count_metric : series->value_metric;
    }
    return first;
}

static struct error *choose_metric(struct view *view, uint32_t event, const char *name)
{
    const struct profile *profile = view->profile;
    const char *wanted = name ? name : profile_text(profile, default_metric(profile, event));
    AUTO_BUFFER struct buffer list = {0};
    AUTO_TABLE struct table listed = {0};

    for (size_t i = 0; i < profile->series.count; i++) {
        const struct profile_series *series = &profile->series.items[i];
        if (series->event != event)
            continue;
        list_once(&list, &listed, profile, series->count_metric);
        list_once(&list, &listed, profile, series->value_metric);

        if (is_named(profile, series->count_metric, wanted)) {
            view->fields[i] = VIEW_COUNT;
            view->metric = profile_text(profile, series->count_metric);
        } else if (is_named(profile, series->value_metric, wanted)) {
            view->fields[i] = VIEW_VALUE;
            view->metric = profile_text(profile, series->value_metric);
        }
    }

    if (*view->metric || !name)
        return NULL;
    return error_new("its event '%s' has no metric '%s'; it has: %s", view->event, name,
                     list.size ? buffer_string(&list) : "none");
}

/* A heap's levels hold blocks that its allocations have counted already. */
static void choose_counted(struct view *view, uint32_t event)
{
    const struct profile *profile = view->profile;
    for (size_t i = 0; i < profile->series.count; i++) {
        bool is_level = profile->series.items[i].event == event && heap_series_is_level(profile, i);
        view->is_heap |= is_level;
        view->is_level |= is_level && view->fields[i];
    }
    for (size_t i = 0; i < profile->series.count; i++) {
        if (view->is_heap)
            view->counted[i] =
                profile->series.items[i].event == event && !heap_series_is_level(profile, i);
        else
            view->counted[i] = view->fields[i];
    }
}

static struct error *check_times(const struct view *view)
{
    vector_for_each (term, &view->filter->terms) {
        if (profile_is_imported(view->profile) &&
            (term->kind == FILTER_FROM || term->kind == FILTER_TO))
            return error_usage(
                "--%s needs the time of each sample, which folded text and pprof lack",
                term->kind == FILTER_FROM ? "from" : "to");
        if (view->is_level && (term->kind == FILTER_FROM || term->kind == FILTER_TO))
            return error_usage("--%s does not apply to %s, which is the state of one moment; "
                               "use it with --metric " HEAP_ALLOC_BYTES " or " HEAP_ALLOC_COUNT,
                               term->kind == FILTER_FROM ? "from" : "to", view->metric);
    }
    return NULL;
}

static struct error *add_up(struct view *view)
{
    vector_for_each (sample, &view->profile->samples) {
        enum view_field field = view->fields[sample->series];
        uint64_t weight = field == VIEW_COUNT ? sample->count : 0;
        weight = field == VIEW_VALUE ? sample->value : weight;
        uint64_t count = view->counted[sample->series] ? sample->count : 0;
        if (__builtin_add_overflow(view->unfiltered_total, weight, &view->unfiltered_total))
            return error_new("its %s add up to more than 64 bits can hold", view->metric);
        view->unfiltered_samples += count;
        if (view_rejects(view, sample))
            continue;

        view->total += weight;
        view->samples += count;
        view->truncated += sample->stop_reason ? count : 0;
    }
    return NULL;
}

static struct error *choose(struct view *view, const struct profile *profile,
                            const struct view_options *options)
{
    *view = (struct view){.profile = profile, .metric = "", .lines = options->lines};
    view->lines |= profile->origin == ORIGIN_FOLDED; /* its names stay as they are written */
    view->fields = xcalloc(profile->series.count + 1, sizeof(*view->fields));
    view->counted = xcalloc(profile->series.count + 1, sizeof(*view->counted));
    view->is_default_metric = !options->metric;

    uint32_t event;
    TRY(choose_event(profile, options->event, &event));
    view->event = profile_text(profile, event);
    TRY(choose_metric(view, event, options->metric));
    choose_counted(view, event);
    return NULL;
}

struct error *view_init(struct view *view, const struct profile *profile,
                        const struct view_options *options)
{
    TRY(choose(view, profile, options));
    if (options->filter && options->filter->terms.count) {
        view->filter = options->filter;
        TRY(check_times(view));
        view->rejections = xcalloc(profile->samples.count + 1, sizeof(*view->rejections));
        TRY(filter_judge(view->filter, profile, view->lines, view->rejections));
    }
    return add_up(view);
}

struct error *view_init_beside(struct view *view, const struct view *model, const char *event,
                               const char *metric)
{
    const struct profile *profile = model->profile;
    TRY(choose(view, profile,
               &(struct view_options){.event = event, .metric = metric, .lines = model->lines}));
    if (model->filter) {
        view->filter = model->filter;
        TRY(check_times(view));
        view->rejections =
            xmemdup(model->rejections, (profile->samples.count + 1) * sizeof(*view->rejections));
    }
    return add_up(view);
}

void view_init_like(struct view *view, const struct view *model, const char *metric)
{
    const struct profile *profile = model->profile;
    *view = (struct view){.profile = profile,
                          .event = model->event,
                          .metric = "",
                          .lines = model->lines,
                          .filter = model->filter};
    view->fields = xcalloc(profile->series.count + 1, sizeof(*view->fields));
    if (model->filter)
        view->rejections =
            xmemdup(model->rejections, (profile->samples.count + 1) * sizeof(*view->rejections));

    uint32_t event;
    error_free(choose_event(profile, model->event, &event));
    error_free(choose_metric(view, event, metric));
}

void view_deinit(struct view *view)
{
    free(view->fields);
    free(view->counted);
    free(view->rejections);
    free(view->full_stacks);
}

bool view_is_in_bytes(const struct view *view)
{
    const char *unit = strrchr(view->metric, '_');
    return unit && !strcmp(unit, "_bytes");
}

struct short_text view_amount(const struct view *view, uint64_t amount)
{
    if (view_is_in_bytes(view))
        return text_size(amount);
    return strcmp(view->metric, "nanoseconds") ? text_count(amount) : text_duration(amount);
}

void view_title(const struct view *view, struct buffer *out)
{
    const char *command = profile_property(view->profile, PROFILE_COMMAND);
    text_printable(out, *command ? command : "hotwick recording");
}

static void summarize_import(const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    buffer_format(out, "%s ", view_amount(view, view->total).text);
    bool is_time = !strcmp(view->metric, "nanoseconds");
    buffer_text(out, is_time || view_is_in_bytes(view) ? "of " : "");
    text_printable(out, is_time && profile->origin != ORIGIN_FOLDED ? view->event
                        : is_time                                   ? "time"
                                                                    : view->metric);
    if (profile->totals.duration_ns && profile->origin == ORIGIN_PPROF)
        buffer_format(out, " in %s", text_duration(profile->totals.duration_ns).text);
    buffer_format(out, ", read from %s", profile_origin_name(profile));
    if (view->truncated)
        buffer_format(out, "; %s of the samples are marked as truncated",
                      text_share(view->truncated, view->samples).text);
    if (profile->totals.lost)
        buffer_format(out, "; the recordings lost %s", text_count(profile->totals.lost).text);
}

void view_summary(const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    if (profile_is_imported(profile)) {
        summarize_import(view, out);
        return;
    }

    buffer_format(out, "%s ", text_count(view->samples).text);
    text_printable(out, view->event);
    buffer_format(out, "%s%s%s in %s", *view->event ? " " : "",
                  view->is_heap ? "allocation" : "sample", view->samples == 1 ? "" : "s",
                  text_duration(profile->totals.duration_ns).text);

    if (view->samples)
        buffer_format(out, ", %s with complete stacks",
                      text_share(view->samples - view->truncated, view->samples).text);
    buffer_format(out, ", %s lost", text_count(profile->totals.lost).text);
    if (!profile->finished)
        buffer_text(out, "; the recording is unfinished");
}

void view_filter_summary(const struct view *view, struct buffer *out)
{
    if (!view->filter)
        return;
    if (view->unfiltered_total) {
        buffer_format(out, "%s of all ", text_share(view->total, view->unfiltered_total).text);
        text_printable(out, view->metric);
        buffer_format(out, " (%s), ", view_amount(view, view->unfiltered_total).text);
    }
    buffer_text(out, "filtered by ");
    filter_describe(view->filter, out);
}

const char *view_empty_reason(const struct view *view)
{
    if (view->total)
        return NULL;
    if (view_is_filtered_out(view))
        return "No sample passes the filters.";
    if (profile_is_imported(view->profile))
        return "The file has no sample above 0 in this metric.";
    if (view->is_heap && !view->samples)
        return "No allocations were seen.";
    if (view->is_heap && view->is_level)
        return strcmp(view->metric, HEAP_PEAK_BYTES) ? "Everything was freed."
                                                     : "None of it was live at the peak.";
    if (view->samples)
        return "Every sample is 0 in this metric.";
    if (!view->profile->finished)
        return "No samples: the file ends before the first. Copy all of it, or record again.";
    if (strcmp(view->event, "cpu") != 0)
        return "No samples: the event did not occur in the target, or too seldom to be sampled.";
    return advice_for_no_cpu_samples(view->profile).sentence;
}
