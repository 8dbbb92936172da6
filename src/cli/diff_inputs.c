#include "cli/diff_inputs.h"

#include "analysis/diff/align.h"
#include "analysis/extent.h"
#include "analysis/heap_figures.h"
#include "analysis/sampling.h"
#include "cli/messages.h"

static struct error *check_alike(const struct diff_inputs *inputs)
{
    const struct view *before = &inputs->views[DIFF_BEFORE];
    const struct view *after = &inputs->views[DIFF_AFTER];
    /* A file that was cut off before its first event goes with any other. */
    if (!*before->event || !*after->event)
        return NULL;
    if (!strcmp(before->event, after->event) && !strcmp(before->metric, after->metric))
        return NULL;
    return error_new("cannot compare %s (%s of %s) with %s (%s of %s); "
                     "choose what both have with -e and --metric",
                     inputs->names[DIFF_BEFORE], before->metric, before->event,
                     inputs->names[DIFF_AFTER], after->metric, after->event);
}

static struct error *reconcile(struct diff_inputs *inputs, const struct view_options *options)
{
    struct profile *profiles[] = {&inputs->profiles[DIFF_BEFORE], &inputs->profiles[DIFF_AFTER]};
    struct view *views[] = {&inputs->views[DIFF_BEFORE], &inputs->views[DIFF_AFTER]};
    enum profile_origin origins[] = {profiles[DIFF_BEFORE]->origin, profiles[DIFF_AFTER]->origin};
    TRY(report_reconcile(profiles, views, options));

    /* Unlike in a merge, each side still comes from one file. */
    for (int side = 0; side < DIFF_SIDES; side++)
        profiles[side]->origin = origins[side];
    return NULL;
}

static struct error *change_metric(struct diff_inputs *inputs, struct view_options options,
                                   const char *metric)
{
    options.metric = metric;
    for (int side = 0; side < DIFF_SIDES; side++) {
        view_deinit(&inputs->views[side]);
        TRY(error_wrap(view_init(&inputs->views[side], &inputs->profiles[side], &options),
                       "cannot compare %s", inputs->names[side]));
    }
    return NULL;
}

/* Another tool's profile of the same event may prefer another of its metrics. */
static struct error *agree_on_metric(struct diff_inputs *inputs, struct view_options options)
{
    const struct view *views = inputs->views;
    if (options.metric || strcmp(views[DIFF_BEFORE].event, views[DIFF_AFTER].event) != 0 ||
        !strcmp(views[DIFF_BEFORE].metric, views[DIFF_AFTER].metric))
        return NULL;

    for (int side = 0; side < DIFF_SIDES; side++) {
        options.metric = views[side].metric;
        AUTO_VIEW struct view trial = {0};
        AUTO_ERROR struct error *lack = view_init(&trial, &inputs->profiles[!side], &options);
        if (!lack)
            return change_metric(inputs, options, options.metric);
    }
    return NULL;
}

/* Counts of samples that were taken at different rates are no amounts of the same thing. */
static struct error *allow_for_rates(struct diff_inputs *inputs, struct view_options options)
{
    struct sampling before = sampling_of(&inputs->views[DIFF_BEFORE]);
    struct sampling after = sampling_of(&inputs->views[DIFF_AFTER]);
    const char *metric = before.amount;
    if (strcmp(metric, after.amount) != 0 || !sampling_rates_differ(before, after))
        return NULL;
    if (options.metric) {
        message_warning("the profiles were sampled at different rates; --metric %s allows for that",
                        metric);
        return NULL;
    }

    message_note("the profiles were sampled at different rates, so %s are compared", metric);
    return change_metric(inputs, options, metric);
}

static void warn_of_gaps(const struct view *view, const char *name)
{
    if (!view->total)
        message_warning("%s: %s", name, view_empty_reason(view));
    struct heap_caveats caveats = heap_caveats_of(view->profile, view);
    for (size_t i = 0; i < caveats.count; i++)
        message_warning("%s: %s", name, caveats.items[i]);
}

struct error *diff_inputs_init(struct diff_inputs *inputs, char *const paths[DIFF_SIDES],
                               const struct report_input *input, bool for_amounts)
{
    *inputs = (struct diff_inputs){0};
    for (int side = 0; side < DIFF_SIDES; side++) {
        inputs->names[side] = strcmp(paths[side], "-") ? paths[side] : "standard input";
        profile_init(&inputs->profiles[side]);
    }
    for (int side = 0; side < DIFF_SIDES; side++)
        TRY(report_load_view(&inputs->profiles[side], &inputs->views[side], paths[side],
                             &input->view));
    TRY(reconcile(inputs, &input->view));
    TRY(agree_on_metric(inputs, input->view));
    TRY(check_alike(inputs));
    if (for_amounts)
        TRY(allow_for_rates(inputs, input->view));

    /* Folded text keeps its line numbers unasked, but here only if the other side does. */
    bool lines = inputs->views[DIFF_BEFORE].lines && inputs->views[DIFF_AFTER].lines;
    for (int side = 0; side < DIFF_SIDES; side++) {
        inputs->views[side].lines = lines;
        TRY(error_wrap(extent_check(&inputs->views[side]), "cannot compare %s",
                       inputs->names[side]));
        warn_of_gaps(&inputs->views[side], inputs->names[side]);
        report_choose_frames(&inputs->profiles[side], &inputs->views[side], input);
    }

    CLEANUP(warnings_deinit) struct warnings warnings;
    warnings_init(&warnings);
    diff_align(inputs->profiles, &warnings);
    message_warnings(&warnings);
    return NULL;
}

void diff_inputs_deinit(struct diff_inputs *inputs)
{
    for (int side = 0; side < DIFF_SIDES; side++) {
        view_deinit(&inputs->views[side]);
        profile_deinit(&inputs->profiles[side]);
    }
}
