#include "capture/event/kernel_plan.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/near_names.h"
#include "capture/kernel/access.h"
#include "capture/kernel/tracefs.h"

static struct error *add_probe(struct kernel_plan *plan, struct kernel_probe probe)
{
    if (plan->probes.count == MAX_KERNEL_PROBES)
        return error_new("that makes more than %d probes in the kernel; narrow the pattern",
                         MAX_KERNEL_PROBES);
    probe.symbol = intern_string(&plan->symbols, intern_add_string(&plan->symbols, probe.symbol));
    vector_push(&plan->probes, probe);
    return NULL;
}

static struct error *as_missing(struct error *error)
{
    if (error)
        error->code = ENOENT;
    return error;
}

static struct error *refuse_tracepoint(const struct intern *names, const char *pattern)
{
    struct near_names near = {.wanted = pattern};
    for (uint32_t i = 0; i < intern_count(names); i++)
        near_names_offer(&near, intern_string(names, i));

    /* The name may be right and the system wrong. */
    if (!near.count) {
        near.wanted = strchr(pattern, ':') + 1;
        for (uint32_t i = 0; i < intern_count(names); i++)
            near_names_offer(&near, intern_string(names, i));
    }
    return near_names_advise(&near, error_new("the kernel has no such tracepoint"),
                             "'hotwick list tracepoint' shows them all");
}

static struct error *add_tracepoint(struct kernel_plan *plan, int tracefs, const char *name,
                                    uint32_t index)
{
    struct kernel_probe probe = {.event = index, .symbol = name};
    if (kernel_access_is_lent(plan->access))
        probe.site = (struct kernel_site){
            .tracepoint_id = intern_add_string(&plan->tracepoints, name) + 1, .function = name};
    else
        TRY(tracefs_tracepoint_id(tracefs, name, &probe.site.tracepoint_id));
    vector_for_each (other, &plan->probes) {
        if (other->site.tracepoint_id == probe.site.tracepoint_id)
            return error_usage("an earlier event has %s too, and a tracepoint can serve only one",
                               name);
    }
    return add_probe(plan, probe);
}

static struct error *plan_tracepoints(struct kernel_plan *plan, const struct event *event,
                                      uint32_t index)
{
    AUTO_CLOSE int tracefs = -1;
    struct intern *names = &plan->tracepoints;
    if (!kernel_access_is_lent(plan->access))
        TRY(tracefs_open(&tracefs));
    if (!intern_count(names))
        TRY(kernel_access_list_tracepoints(plan->access, names));

    AUTO_FREE char *pattern = xformat("%s:%s", event->group, event->pattern);
    size_t before = plan->probes.count;
    for (uint32_t i = 0; i < intern_count(names); i++) {
        if (fnmatch(pattern, intern_string(names, i), 0) == 0)
            TRY(add_tracepoint(plan, tracefs, intern_string(names, i), index));
    }
    return plan->probes.count > before ? NULL : as_missing(refuse_tracepoint(names, pattern));
}

/* What follows the function in "name+0x10". */
struct function_offset {
    const char *text; /* "+0x10", or "" */
    uint64_t bytes;
};

static struct error *parse_offset(const char *text, uint64_t *offset)
{
    if (!*text)
        return NULL;
    const char *digits = text + 1 + strspn(text + 1, " ");
    char *end;
    errno = 0;
    *offset = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*digits) || *end || errno)
        return error_usage("'%s' is no offset; write it like +16 or +0x10", text);
    return NULL;
}

static struct error *add_function(struct kernel_plan *plan, const struct kernel_function *function,
                                  const struct function_offset *offset, uint32_t index)
{
    if (offset->bytes && offset->bytes >= kernel_function_room(&plan->functions, function))
        return as_missing(error_new("%s lies past the end of %s", offset->text, function->name));

    AUTO_FREE char *symbol = xformat("%s%s", function->name, offset->text);
    struct kernel_probe probe = {
        .event = index,
        .module = function->module,
        .symbol = symbol,
        .site = {.address = function->address, .function = function->name, .offset = offset->bytes},
    };
    vector_for_each (other, &plan->probes) {
        if (other->event != index || other->site.address != function->address)
            continue;
        if (function->address && !probe.alias_of)
            probe.alias_of = other->symbol;
        if (!function->address && strcmp(other->symbol, symbol) == 0)
            probe.is_ambiguous = other->is_ambiguous = true;
    }
    return add_probe(plan, probe);
}

static struct error *refuse_function(const struct kernel_functions *functions, const char *name)
{
    struct near_names near = {.wanted = name};
    vector_for_each (function, &functions->list) {
        if (kernel_function_is_entry(function))
            near_names_offer(&near, function->name);
    }
    return near_names_advise(&near, error_new("the kernel has no such function"),
                             "it may be inlined, or in a module that is not loaded");
}

static bool is_match(const struct kernel_function *function, const char *glob)
{
    return strcmp(glob, function->name) == 0 ||
           (fnmatch(glob, function->name, 0) == 0 && kernel_function_is_entry(function));
}

static struct error *plan_kprobes(struct kernel_plan *plan, const struct event *event,
                                  uint32_t index)
{
    AUTO_FREE char *glob = xstrndup(event->pattern, strcspn(event->pattern, "+"));
    struct function_offset offset = {.text = event->pattern + strlen(glob)};
    for (size_t end = strlen(glob); end && glob[end - 1] == ' '; end--)
        glob[end - 1] = '\0';
    TRY(parse_offset(offset.text, &offset.bytes));
    TRY(error_advise(as_missing(kernel_link_check_kprobes()),
                     "a tracepoint may serve: see 'hotwick list tracepoint'"));
    if (!plan->functions.list.count)
        TRY(kernel_functions_read(&plan->functions));

    size_t before = plan->probes.count;
    vector_for_each (function, &plan->functions.list) {
        if (is_match(function, glob))
            TRY(add_function(plan, function, &offset, index));
    }
    return plan->probes.count > before ? NULL : as_missing(refuse_function(&plan->functions, glob));
}

struct error *kernel_plan_add(struct kernel_plan *plan, const struct event *event, uint32_t index)
{
    size_t before = plan->probes.count;
    struct error *error = NULL;
    if (event->kind == EVENT_TRACEPOINT)
        error = plan_tracepoints(plan, event, index);
    else if (event->kind == EVENT_KPROBE)
        error = plan_kprobes(plan, event, index);
    if (error)
        plan->probes.count = before;
    return error;
}

void kernel_plan_deinit(struct kernel_plan *plan)
{
    vector_deinit(&plan->probes);
    kernel_functions_deinit(&plan->functions);
    intern_deinit(&plan->symbols);
    intern_deinit(&plan->tracepoints);
}
