/* Puts a page together. web/viewer/model/payload.js has the types of its description. */
#include "format/html/html.h"

#include <math.h>

#include "analysis/diff/noise.h"
#include "format/format.h"
#include "format/html/context.h"
#include "format/html/document.h"
#include "format/html/measures.h"
#include "format/html/notices.h"

static json_t *new_page(const char *title)
{
    json_t *page = json_pack("{sos[]s[]s[]s[]s[]sn}", "title", json_value_printable(title), "facts",
                             "notices", "measures", "curves", "marks", "diff");
    if (!page)
        memory_exhausted();
    return page;
}

/* A bit for each enum owner_rule that one of the page's measures has. */
static unsigned owner_rules_of(const json_t *page)
{
    const json_t *measures = json_object_get(page, "measures");
    unsigned rules = 0;
    for (size_t i = 0; i < json_array_size(measures); i++)
        rules |=
            1U << json_integer_value(json_object_get(json_array_get(measures, i), "ownerRule"));
    return rules;
}

static void write_page(struct sink *sink, const struct html_samples *samples)
{
    html_set(samples->page, "hasInternals", json_boolean(samples->has_internals));
    html_stacks_mark_owners(&samples->stacks, owner_rules_of(samples->page));
    html_stacks_describe(&samples->stacks, samples->page);
    html_write_document(sink, samples->page, samples->stacks.columns);
}

void format_html(struct sink *sink, const struct selection *selection,
                 const struct format_options *options)
{
    (void)options;
    const struct profile *profile = selection->profile;
    AUTO_BUFFER struct buffer title = {0};
    selection_title(selection, &title);
    json_auto_t *page = new_page(buffer_string(&title));

    CLEANUP(html_columns_deinit) struct html_columns columns = {0};
    CLEANUP(html_samples_deinit) struct html_samples samples;
    html_samples_init(&samples, page, &columns, false);
    AUTO_FREE struct html_run *runs = html_samples_add(&samples, selection);

    html_add_facts(page, selection, "");
    html_add_notices(page, selection, "");
    html_add_measures(page, selection, runs);
    uint64_t curves_end_ns = html_add_curves(page, profile);
    uint64_t last_ns = MAX(curves_end_ns, samples.last_time_ns);
    html_set(page, "durationNs", json_value_number(MAX(profile->totals.duration_ns, last_ns)));
    html_set(page, "lost", json_value_number(profile->totals.lost));
    write_page(sink, &samples);
}

/* Returns the side's measure. */
static json_t *add_side(struct html_samples *samples, const struct selection *selection,
                        const char *prefix)
{
    AUTO_FREE struct html_run *runs = html_samples_add(samples, selection);
    html_add_facts(samples->page, selection, prefix);
    html_add_notices(samples->page, selection, prefix);

    json_t *measure = html_measure(selection, runs);
    double effective = diff_side_of(selection).effective_samples;
    html_set(measure, "effectiveSamples", isfinite(effective) ? json_real(effective) : json_null());
    return measure;
}

void format_html_diff(struct sink *sink, const struct selection *before,
                      const struct selection *after, const char *names[2], bool absolute)
{
    AUTO_FREE char *title = xformat("%s → %s", names[0], names[1]);
    json_auto_t *page = new_page(title);
    html_set(page, "diff",
             json_pack("{sososb}", "before", json_value_printable(names[0]), "after",
                       json_value_printable(names[1]), "absolute", absolute));

    CLEANUP(html_columns_deinit) struct html_columns columns = {0};
    CLEANUP(html_samples_deinit) struct html_samples samples;
    html_samples_init(&samples, page, &columns, true);
    json_t *earlier = add_side(&samples, before, "before: ");
    json_t *measure = add_side(&samples, after, "after: ");
    html_set(measure, "before", earlier);
    if (before->total)
        html_set(measure, "emptyReason", json_string(""));
    html_add(page, "measures", measure);

    html_set(page, "durationNs", json_value_number(after->profile->totals.duration_ns));
    html_set(page, "lost",
             json_value_number(before->profile->totals.lost + after->profile->totals.lost));
    write_page(sink, &samples);
}
