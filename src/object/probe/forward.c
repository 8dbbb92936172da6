/* Tells a wrapper from a function that has a way of its own to do the work. */
#include "object/probe/step.h"

struct paths {
    struct probe_file *file;
    struct probe_function function;
    const struct probe_forwarding *forwarding;
    probe_address_list pending;
    struct table seen;
    bool has_forwarded;
};

static bool hands_over(struct paths *paths, struct probe_callee callee)
{
    bool is_accepted = callee.address != paths->function.address &&
                       paths->forwarding->accepts(paths->forwarding->context, callee);
    paths->has_forwarded |= is_accepted;
    return is_accepted;
}

/* False if the path may return without having forwarded. */
static bool follow_path(struct paths *paths, uint64_t address)
{
    struct code_range range = probe_file_range(paths->file, paths->function, address);
    struct step step = {.next = address};
    while (!table_get(&paths->seen, step.next)) {
        if (paths->seen.count >= PROBE_MAX_INSTRUCTIONS ||
            !step_decode(paths->file->object, step.next, &step) || step.kind == STEP_RETURN)
            return false;
        table_set(&paths->seen, step.address, true);

        struct probe_callee callee = {0};
        if (step.kind == STEP_CALL) {
            /* A call that ends its function never returns. */
            if ((step_callee(paths->file, &step, &callee) && hands_over(paths, callee)) ||
                step.next == range.end)
                break;
        } else if (step.kind == STEP_JUMP || step.kind == STEP_BRANCH) {
            if (!step_callee(paths->file, &step, &callee))
                return false;
            if (!hands_over(paths, callee)) {
                if (!callee.address)
                    return false;
                vector_push(&paths->pending, callee.address);
            }
        }
        if (instruction_ends_flow(&step.instruction))
            break;
    }
    return true;
}

bool probe_site_forwards(struct probe_file *file, struct probe_function function,
                         const struct probe_forwarding *forwarding)
{
    struct paths paths = {.file = file, .function = function, .forwarding = forwarding};
    vector_push(&paths.pending, forwarding->ignores_null
                                    ? step_past_null_test(file->object, function.address)
                                    : function.address);
    bool forwards = true;
    while (forwards && paths.pending.count)
        forwards = follow_path(&paths, paths.pending.items[--paths.pending.count]);

    vector_deinit(&paths.pending);
    table_deinit(&paths.seen);
    return forwards && paths.has_forwarded;
}
