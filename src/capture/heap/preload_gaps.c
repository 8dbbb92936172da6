#include "capture/heap/preload_gaps.h"

#include "capture/heap/blind_spots.h"
#include "capture/heap/preload.h"

#define ADVICE "so its allocations are missing; record without --sample"

struct start {
    char *program; /* the path of the first file that it mapped, or NULL */
};

static void start_free(struct start *start)
{
    if (start)
        free(start->program);
    free(start);
}

void preload_gaps_deinit(struct preload_gaps *gaps)
{
    table_for_each (entry, &gaps->starting)
        start_free(entry->pointer);
    table_deinit(&gaps->starting);
    table_deinit(&gaps->inspected);
}

static void warn_of_start(struct preload_gaps *gaps, const struct start *start)
{
    if (start && start->program)
        warnings_add(gaps->warnings,
                     "%s ran without the sampling library, as static programs and those of "
                     "another user do, " ADVICE,
                     start->program);
}

static void forget_start(struct preload_gaps *gaps, const struct process *process)
{
    start_free(table_get_pointer(&gaps->starting, process->serial));
    table_remove(&gaps->starting, process->serial);
}

static void inspect(struct preload_gaps *gaps, const struct module *module, bool is_program)
{
    if (!module->object || table_get(&gaps->inspected, module->code_base))
        return;
    table_set(&gaps->inspected, module->code_base, true);

    blind_spots_warn(module->object, gaps->warnings);
    if (is_program && preload_is_bypassed_by(module->object))
        warnings_add(gaps->warnings, "%s has its allocator linked in, " ADVICE, module->path);
}

static void on_mapped(struct preload_gaps *gaps, const struct process *process)
{
    vector_for_each (mapping, &process->mappings.list) {
        const struct module *module = mapping->module;
        if (!module)
            continue;
        if (!strcmp(module->build_id, gaps->library_build_id)) {
            forget_start(gaps, process);
            continue;
        }

        struct start *start = table_get_pointer(&gaps->starting, process->serial);
        bool is_program = start && !start->program;
        if (is_program)
            start->program = xstrdup(module->path);
        inspect(gaps, module, is_program);
    }
}

void preload_gaps_on_process(struct preload_gaps *gaps, const struct process *process,
                             enum process_event event)
{
    if (event == PROCESS_MAPPED) {
        on_mapped(gaps, process);
        return;
    }

    warn_of_start(gaps, table_get_pointer(&gaps->starting, process->serial));
    forget_start(gaps, process);
    if (event == PROCESS_REPLACED)
        table_set_pointer(&gaps->starting, process->serial, xcalloc(1, sizeof(struct start)));
}

void preload_gaps_finish(struct preload_gaps *gaps)
{
    table_for_each (entry, &gaps->starting)
        warn_of_start(gaps, entry->pointer);
}
