#include "cli/report_merge.h"

#include "analysis/sampling.h"
#include "cli/messages.h"
#include "cli/report_input.h"
#include "profile/merge.h"

struct merger {
    struct profile *profile;
    const struct selection_options *options;
    const char *first_path;
    struct selection first; /* as it was before the others came: only its names are valid */
    struct sampling sampling;
    bool are_all_amounts; /* every file has the metric `sampling.amount` */
    bool rates_differ;
    bool metrics_differ; /* some files prefer samples, and others their amount */
};

static void merger_deinit(struct merger *merger)
{
    selection_deinit(&merger->first);
}

static struct error *admit(struct merger *merger, const struct selection *selection,
                           const char *path)
{
    const struct selection *first = &merger->first;
    struct sampling sampling = sampling_of(selection);
    merger->are_all_amounts &= !strcmp(sampling.amount, merger->sampling.amount);
    merger->rates_differ |= sampling_rates_differ(merger->sampling, sampling);
    merger->metrics_differ |= strcmp(selection->metric, first->metric) != 0;
    if (merger->sampling.period <= 0)
        merger->sampling.period = sampling.period;

    if (!strcmp(selection->event, first->event) &&
        (merger->are_all_amounts || !merger->metrics_differ))
        return NULL;
    return error_new("cannot merge %s (%s of %s) with %s (%s of %s); "
                     "choose what both have with -e and --metric",
                     merger->first_path, first->metric, first->event, path, selection->metric,
                     selection->event);
}

static struct error *add_file(struct merger *merger, const char *path)
{
    AUTO_PROFILE struct profile other;
    profile_init(&other);
    AUTO_SELECTION struct selection selection = {0};
    TRY(report_load_selection(&other, &selection, path, merger->options));
    TRY(report_reconcile((struct profile *[]){merger->profile, &other},
                         (struct selection *[]){&merger->first, &selection}, merger->options));

    /* A file that was cut off before its first event goes with any other. */
    if (*selection.event && *merger->first.event)
        TRY(admit(merger, &selection, path));
    profile_merge(merger->profile, &other);
    if (!*merger->first.event) {
        selection_deinit(&merger->first);
        TRY(selection_init(&merger->first, merger->profile, merger->options));
        merger->sampling = sampling_of(&merger->first);
    }
    return NULL;
}

struct error *report_load_merged(struct profile *profile, char *const *paths,
                                 struct selection_options *options)
{
    CLEANUP(merger_deinit)
    struct merger merger = {profile, options, paths[0], .are_all_amounts = true};
    TRY(report_load_selection(profile, &merger.first, paths[0], options));
    merger.sampling = sampling_of(&merger.first);
    for (char *const *path = paths + 1; *path; path++)
        TRY(add_file(&merger, *path));

    if (!merger.rates_differ && !merger.metrics_differ)
        return NULL;
    if (options->metric || !merger.are_all_amounts) {
        message_warning("the files were sampled at different rates, so the faster weigh more");
        return NULL;
    }
    options->metric = merger.sampling.amount;
    message_note("the files' samples differ in weight, so %s are added up", options->metric);
    return NULL;
}
