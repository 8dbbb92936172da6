#include "format/html/measures.h"

#include "analysis/waiters.h"
#include "format/html/notices.h"

enum {
    MAX_MEASURES = 256 /* each takes a pass over the samples */
};

static const char *unit_of(const struct view *view)
{
    if (view_is_in_bytes(view))
        return "bytes";
    return strcmp(view->metric, "nanoseconds") ? "count" : "nanoseconds";
}

json_t *html_measure(const struct view *view, const struct html_run *runs)
{
    json_t *parts = json_array();
    bool has_time = false;
    bool lasts = waiters_apply(view) && !strcmp(view->metric, "nanoseconds");
    for (size_t i = 0; i < view->profile->series.count; i++) {
        if (!view->fields[i])
            continue;
        html_append(parts,
                    json_pack("{sososssb}", "start", html_number(runs[i].start), "end",
                              html_number(runs[i].end), "column",
                              view->fields[i] == VIEW_COUNT ? "count" : "value", "lasts", lasts));
        has_time |= runs[i].has_time;
    }

    const char *empty_reason = view_empty_reason(view);
    json_t *measure = json_object();
    html_set(measure, "event", html_string(view->event));
    html_set(measure, "metric", html_string(view->metric));
    html_set(measure, "unit", json_string(unit_of(view)));
    html_set(measure, "hasTime", json_boolean(has_time && !view->is_level));
    html_set(measure, "samples",
             html_number(profile_is_imported(view->profile) ? 0 : view->samples));
    html_set(measure, "noun", json_string(view->is_heap ? "allocation" : "sample"));
    html_set(measure, "truncated", html_number(view->truncated));
    html_set(measure, "emptyReason", json_string(empty_reason ? empty_reason : ""));
    html_set(measure, "total", html_number(view->total));
    html_set(measure, "parts", parts);
    return measure;
}

static void add_other(json_t *page, const struct view *view, const struct html_run *runs,
                      const char *event, const char *metric)
{
    if (!strcmp(event, view->event) && !strcmp(metric, view->metric))
        return;

    AUTO_VIEW struct view other = {0};
    struct error *error = view_init_beside(&other, view, event, metric);
    if (error)
        html_notice(page, "", "The page leaves out %s of %s: %s.", metric, event, error->message);
    else
        html_add(page, "measures", html_measure(&other, runs));
    error_free(error);
}

void html_add_measures(json_t *page, const struct view *view, const struct html_run *runs)
{
    const struct profile *profile = view->profile;
    html_add(page, "measures", html_measure(view, runs));

    AUTO_TABLE struct table seen = {0};
    vector_for_each (series, &profile->series) {
        uint32_t metrics[] = {series->count_metric, series->value_metric};
        for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
            if (!metrics[i] || table_get(&seen, table_key(series->event, metrics[i])))
                continue;
            if (seen.count == MAX_MEASURES) {
                html_notice(page, "Choose another with 'hotwick report -e EVENT'.",
                            "The page holds only the first %d metrics.", MAX_MEASURES);
                return;
            }
            table_set(&seen, table_key(series->event, metrics[i]), true);
            add_other(page, view, runs, profile_text(profile, series->event),
                      profile_text(profile, metrics[i]));
        }
    }
}
