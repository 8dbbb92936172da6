#include "format/html/measures.h"

#include "analysis/owners.h"
#include "analysis/waiters.h"
#include "format/html/notices.h"

enum {
    MAX_MEASURES = 256 /* each takes a pass over the samples */
};

static const char *unit_of(const struct selection *selection)
{
    if (selection_is_in_bytes(selection))
        return "bytes";
    return strcmp(selection->metric, "nanoseconds") ? "count" : "nanoseconds";
}

json_t *html_measure(const struct selection *selection, const struct html_run *runs)
{
    json_t *parts = json_array();
    bool has_time = false;
    bool lasts = waiters_apply(selection) && !strcmp(selection->metric, "nanoseconds");
    for (size_t i = 0; i < selection->profile->series.count; i++) {
        if (!selection->fields[i])
            continue;
        html_append(parts, json_pack("{sososssb}", "start", json_value_number(runs[i].start), "end",
                                     json_value_number(runs[i].end), "column",
                                     selection->fields[i] == SELECTION_COUNT ? "count" : "value",
                                     "lasts", lasts));
        has_time |= runs[i].has_time;
    }

    const char *empty_reason = selection_empty_reason(selection);
    json_t *measure = json_object();
    html_set(measure, "event", json_value_printable(selection->event));
    html_set(measure, "metric", json_value_printable(selection->metric));
    html_set(measure, "unit", json_string(unit_of(selection)));
    html_set(measure, "hasTime", json_boolean(has_time && !selection->is_level));
    html_set(measure, "samples",
             json_value_number(profile_is_imported(selection->profile) ? 0 : selection->samples));
    html_set(measure, "noun", json_string(selection->is_heap ? "allocation" : "sample"));
    html_set(measure, "truncated", json_value_number(selection->truncated));
    html_set(measure, "emptyReason", json_string(empty_reason ? empty_reason : ""));
    html_set(measure, "total", json_value_number(selection->total));
    html_set(measure, "ownerRule", json_value_number(owner_rule_of(selection)));
    html_set(measure, "parts", parts);
    return measure;
}

static void add_other(json_t *page, const struct selection *selection, const struct html_run *runs,
                      const char *event, const char *metric)
{
    if (!strcmp(event, selection->event) && !strcmp(metric, selection->metric))
        return;

    AUTO_SELECTION struct selection other = {0};
    struct error *error = selection_init_beside(&other, selection, event, metric);
    if (error)
        html_notice(page, "", "The page leaves out %s of %s: %s.", metric, event, error->message);
    else
        html_add(page, "measures", html_measure(&other, runs));
    error_free(error);
}

void html_add_measures(json_t *page, const struct selection *selection, const struct html_run *runs)
{
    const struct profile *profile = selection->profile;
    html_add(page, "measures", html_measure(selection, runs));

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
            add_other(page, selection, runs, profile_text(profile, series->event),
                      profile_text(profile, metrics[i]));
        }
    }
}
