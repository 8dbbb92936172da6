#include "capture/probe/uprobe/listing.h"

#include "capture/probe/uprobe/planners.h"
#include "capture/probe/uprobe/wanted_file.h"

static void add_names(const struct probe_plan *plan, const struct speller *speller,
                      struct intern *names)
{
    void *state = speller->open();
    vector_for_each (outcome, &plan->outcomes) {
        if (outcome->status == PROBE_FAILED)
            continue;
        AUTO_BUFFER struct buffer full = {0};
        AUTO_BUFFER struct buffer brief = {0};
        struct bytes symbol = {(const uint8_t *)outcome->symbol, strlen(outcome->symbol)};
        speller->spell(state, symbol, &full, &brief);
        intern_add_string(names, buffer_string(&full));
    }
    speller->close(state);
}

struct error *user_probes_list(const struct event *event, const struct speller *speller,
                               struct intern *names)
{
    CLEANUP(wanted_file_deinit) struct wanted_file file;
    wanted_file_init(&file, event->file);
    if (file.failure)
        return error_new("cannot probe %s: %s", event->file, file.failure->message);
    if (!file.found.count)
        return error_new("found no program or library named %s; give its path", event->file);

    AUTO_ERROR struct error *first = NULL;
    vector_for_each (object, &file.found) {
        CLEANUP(probe_plan_deinit) struct probe_plan plan = {0};
        struct hit_request request = {.event = event, .speller = speller};
        AUTO_ERROR struct error *error =
            hits_plan(&request, *object, &plan) ?: hits_first_failure(&plan, *object);
        add_names(&plan, speller, names);
        if (!first)
            first = TAKE(error);
    }
    return intern_count(names) ? NULL : TAKE(first);
}
