#include "capture/probe/coverage.h"

#include "base/clock.h"

enum {
    /* Further ones lengthen the last. By then the process has had many gaps counted. */
    MAX_EXCUSES = 64
};

void coverage_deinit(struct coverage *coverage)
{
    table_deinit(&coverage->attached);
    table_deinit(&coverage->earlier);
    vector_deinit(&coverage->excuses);
    vector_deinit(&coverage->exposures);
    *coverage = (struct coverage){0};
}

bool coverage_has_probes(const struct coverage *coverage, const struct probed_file *file)
{
    return table_get(&coverage->attached, file->content);
}

void coverage_on_attach(struct coverage *coverage, const struct probed_file *file)
{
    if (!coverage_has_probes(coverage, file))
        table_set(&coverage->attached, file->content, clock_now_ns());
}

void coverage_on_withdrawal(struct coverage *coverage)
{
    if (!coverage->attached.count)
        return;
    table_deinit(&coverage->earlier);
    coverage->earlier = coverage->attached;
    coverage->attached = (struct table){0};
    coverage->withdrawn_ns = clock_now_ns();
}

void coverage_excuse(struct coverage *coverage, struct excuse excuse)
{
    size_t count = coverage->excuses.count;
    struct excuse *last = count ? &coverage->excuses.items[count - 1] : NULL;
    bool continues = last && last->until_ns == excuse.from_ns && !last->is_for_spawn;
    if (continues || count == MAX_EXCUSES)
        last->until_ns = excuse.until_ns;
    else
        vector_push(&coverage->excuses, excuse);
}

static bool had_probes(const struct table *since, const struct exposure *exposure)
{
    uint64_t attached_ns = table_get(since, exposure->file->content);
    return attached_ns && (attached_ns <= exposure->time_ns || exposure->is_initial);
}

static bool is_covered(const struct coverage *coverage, const struct exposure *exposure)
{
    if (had_probes(&coverage->attached, exposure) ||
        (exposure->time_ns < coverage->withdrawn_ns && had_probes(&coverage->earlier, exposure)))
        return true;

    vector_for_each (excuse, &coverage->excuses) {
        if (exposure->time_ns >= excuse->from_ns && exposure->time_ns <= excuse->until_ns &&
            !(excuse->is_for_spawn && exposure->file->plan.may_run_unannounced))
            return true;
    }
    return false;
}

bool coverage_expose(struct coverage *coverage, const struct exposure *exposure)
{
    if (is_covered(coverage, exposure))
        return false;
    vector_push(&coverage->exposures, *exposure);
    return true;
}

bool coverage_take_gap(struct coverage *coverage, uint64_t time_ns, struct exposure *gap)
{
    bool is_found = false;
    size_t kept = 0;
    vector_for_each (exposure, &coverage->exposures) {
        if (is_covered(coverage, exposure))
            continue;
        if (exposure->time_ns >= time_ns) {
            coverage->exposures.items[kept++] = *exposure;
        } else if (!is_found) {
            *gap = *exposure;
            is_found = true;
        }
    }
    coverage->exposures.count = kept;
    return is_found;
}
