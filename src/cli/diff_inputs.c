#include "cli/diff_inputs.h"

#include "analysis/diff/align.h"
#include "analysis/extent.h"
#include "analysis/heap_figures.h"
#include "analysis/sampling.h"
#include "cli/messages.h"

static struct error *check_alike(const struct diff_inputs *inputs)
{
    const struct selection *before = &inputs->selections[DIFF_BEFORE];
    const struct selection *after = &inputs->selections[DIFF_AFTER];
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

static struct error *reconcile(struct diff_inputs *inputs, const struct selection_options *options)
{
    struct profile *profiles[] = {&inputs->profiles[DIFF_BEFORE], &inputs->profiles[DIFF_AFTER]};
    struct selection *selections[] = {&inputs->selections[DIFF_BEFORE],
                                      &inputs->selections[DIFF_AFTER]};
    enum profile_origin origins[] = {profiles[DIFF_BEFORE]->origin, profiles[DIFF_AFTER]->origin};
    TRY(report_reconcile(profiles, selections, options));

    /* Unlike in a merge, each side still comes from one file. */
    for (int side = 0; side < DIFF_SIDES; side++)
        profiles[side]->origin = origins[side];
    return NULL;
}

static struct error *change_metric(struct diff_inputs *inputs, struct selection_options options,
                                   const char *metric)
{
    options.metric = metric;
    for (int side = 0; side < DIFF_SIDES; side++) {
        selection_deinit(&inputs->selections[side]);
        TRY(error_wrap(selection_init(&inputs->selections[side], &inputs->profiles[side], &options),
                       "cannot compare %s", inputs->names[side]));
    }
    return NULL;
}

/* Another tool's profile of the same event may prefer another of its metrics. */
static struct error *agree_on_metric(struct diff_inputs *inputs, struct selection_options options)
{
    const struct selection *selections = inputs->selections;
    if (options.metric ||
        strcmp(selections[DIFF_BEFORE].event, selections[DIFF_AFTER].event) != 0 ||
        !strcmp(selections[DIFF_BEFORE].metric, selections[DIFF_AFTER].metric))
        return NULL;

    for (int side = 0; side < DIFF_SIDES; side++) {
        options.metric = selections[side].metric;
        AUTO_SELECTION struct selection trial = {0};
        AUTO_ERROR struct error *lack = selection_init(&trial, &inputs->profiles[!side], &options);
        if (!lack)
            return change_metric(inputs, options, options.metric);
    }
    return NULL;
}

/* Counts of samples that were taken at different rates are no amounts of the same thing. */
static struct error *allow_for_rates(struct diff_inputs *inputs, struct selection_options options)
{
    struct sampling before = sampling_of(&inputs->selections[DIFF_BEFORE]);
    struct sampling after = sampling_of(&inputs->selections[DIFF_AFTER]);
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

static void warn_of_gaps(const struct selection *selection, const char *name)
{
    if (!selection->total)
        message_warning("%s: %s", name, selection_empty_reason(selection));
    struct heap_caveats caveats = heap_caveats_of(selection->profile, selection);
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
        TRY(report_load_selection(&inputs->profiles[side], &inputs->selections[side], paths[side],
                                  &input->selection));
    TRY(reconcile(inputs, &input->selection));
    TRY(agree_on_metric(inputs, input->selection));
    TRY(check_alike(inputs));
    if (for_amounts)
        TRY(allow_for_rates(inputs, input->selection));

    /* Folded text keeps its line numbers unasked, but here only if the other side does. */
    bool lines = inputs->selections[DIFF_BEFORE].lines && inputs->selections[DIFF_AFTER].lines;
    for (int side = 0; side < DIFF_SIDES; side++) {
        inputs->selections[side].lines = lines;
        TRY(error_wrap(extent_check(&inputs->selections[side]), "cannot compare %s",
                       inputs->names[side]));
        warn_of_gaps(&inputs->selections[side], inputs->names[side]);
        report_choose_frames(&inputs->profiles[side], &inputs->selections[side], input);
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
        selection_deinit(&inputs->selections[side]);
        profile_deinit(&inputs->profiles[side]);
    }
}
