/* usdt:FILE:PROVIDER:NAME */
#include <inttypes.h>

#include "base/near_names.h"
#include "capture/probe/uprobe/names.h"
#include "capture/probe/uprobe/planners.h"
#include "object/probe/usdt.h"

static void plan_marker(const struct hit_request *request, const struct object *object,
                        const struct usdt_probe *probe, struct table *taken,
                        struct probe_plan *plan)
{
    AUTO_FREE char *name = xformat("%s:%s", probe->provider, probe->name);
    uint64_t offset;
    uint64_t semaphore_offset;
    AUTO_ERROR struct error *error = usdt_probe_offsets(object, probe, &offset, &semaphore_offset);
    if (error) {
        probe_plan_add_outcome(plan, name, PROBE_FAILED, error->message);
        return;
    }

    /* A linker that folds equal functions leaves a note for each. */
    uint64_t owner = table_get(taken, offset);
    if (owner) {
        AUTO_FREE char *same =
            xformat("same address as %s", plan->outcomes.items[owner - 1].symbol);
        probe_plan_add_outcome(plan, name, PROBE_ALIAS, same);
        return;
    }

    AUTO_FREE char *reason =
        xformat("at 0x%" PRIx64 "%s", probe->address, semaphore_offset ? ", with a semaphore" : "");
    hit_add_probe(request, plan, offset, semaphore_offset);
    probe_plan_add_outcome(plan, name, PROBE_ATTACHED, reason);
    table_set(taken, offset, plan->outcomes.count);
}

static struct error *explain_not_found(const struct event *event, const struct object *object,
                                       const usdt_probe_list *probes)
{
    if (!probes->count)
        return error_new("%s has no USDT probes", object->path);

    AUTO_FREE char *typed = xformat("%s:%s", event->group, event->pattern);
    struct near_names near = {.wanted = typed};
    AUTO_INTERN struct intern names = {0};
    vector_for_each (probe, probes) {
        AUTO_FREE char *name = xformat("%s:%s", probe->provider, probe->name);
        /* The right name under another provider is as near as can be. */
        near.wanted = strcmp(probe->name, event->pattern) ? typed : name;
        near_names_offer(&near, intern_string(&names, intern_add_string(&names, name)));
    }
    return near_names_advise(&near, error_new("%s has no USDT probe %s", object->path, typed),
                             "readelf -n lists those that it has");
}

struct error *markers_plan_hits(const struct hit_request *request, struct object *object,
                                struct probe_plan *plan)
{
    const struct event *event = request->event;
    AUTO_VECTOR usdt_probe_list probes = {0};
    AUTO_ERROR struct error *damage = usdt_probes_read(object, &probes);
    size_t before = plan->outcomes.count;
    if (damage)
        probe_plan_add_outcome(plan, "(USDT notes)", PROBE_FAILED, damage->message);

    AUTO_TABLE struct table taken = {0};
    vector_for_each (probe, &probes) {
        if (name_match(event->group, probe->provider) && name_match(event->pattern, probe->name))
            plan_marker(request, object, probe, &taken, plan);
    }
    return plan->outcomes.count > before ? NULL : explain_not_found(event, object, &probes);
}
