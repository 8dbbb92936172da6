#include "profile/import/folded_roots.h"

#include <fnmatch.h>

#include "profile/import/builder.h"

/* No function calls these. */
static const char *const entry_points[] = {
    PROFILE_TRUNCATED, "_start",       "clone",         "clone3",         "__clone",
    "__clone3",        "__GI___clone", "__GI___clone3", "runtime.goexit", "ret_from_fork_asm",
};

/* How py-spy and async-profiler spell a thread or a process. */
static const char *const thread_shapes[] = {"thread ([0-9]*)*", "process [0-9]*:*",
                                            "\\[*tid=[0-9]*]"};

static uint32_t function_of(const struct profile *profile, uint32_t stack)
{
    const struct profile_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
    return profile->names.items[frame->first_name].function;
}

static bool is_named(const struct profile *profile, uint32_t stack, const char *name)
{
    return !strcmp(profile_text(profile, function_of(profile, stack)), name);
}

/* Whether the frame's whole spelling is its function's name. */
static bool is_plain(const struct profile *profile, uint32_t stack)
{
    const struct profile_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
    return frame->kind == FRAME_UNKNOWN || (frame->kind == FRAME_NATIVE && !frame->is_inlined);
}

static bool is_entry_point(const struct profile *profile, uint32_t stack)
{
    for (size_t i = 0; i < ARRAY_SIZE(entry_points); i++) {
        if (is_named(profile, stack, entry_points[i]))
            return true;
    }
    return false;
}

static bool roots_can_be_threads(const struct profile *profile)
{
    for (size_t id = 1; id < profile->stacks.count; id++) {
        if (!profile->stacks.items[id].parent &&
            (!is_plain(profile, id) || is_entry_point(profile, id)))
            return false;
    }
    return true;
}

/* In a stripped program, only the frame after the entry point has a name. */
static bool has_second_root(const struct profile *profile)
{
    const struct profile_stack *stacks = profile->stacks.items;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        uint32_t parent = stacks[id].parent;
        uint32_t grandparent = stacks[parent].parent;
        if (parent && !grandparent && is_entry_point(profile, id))
            return true;
        if (grandparent && !stacks[grandparent].parent &&
            is_named(profile, id, "__libc_start_main"))
            return true;
    }
    return false;
}

static bool has_marked_thread(const struct profile *profile)
{
    for (size_t id = 1; id < profile->stacks.count; id++) {
        for (size_t i = 0; !profile->stacks.items[id].parent && i < ARRAY_SIZE(thread_shapes);
             i++) {
            if (!fnmatch(thread_shapes[i], profile_text(profile, function_of(profile, id)), 0))
                return true;
        }
    }
    return false;
}

/* Cuts off all roots, or only the marks of truncation, and puts what they say into the samples. */
static void cut_roots(struct profile *profile, bool are_threads)
{
    struct profile_stack *stacks = profile->stacks.items;
    AUTO_FREE uint32_t *cut = xcalloc(profile->stacks.count, sizeof(*cut)); /* each stack's root */
    for (size_t id = 1; id < profile->stacks.count; id++) {
        uint32_t parent = stacks[id].parent;
        if (parent)
            cut[id] = cut[parent];
        else if (are_threads || is_named(profile, id, PROFILE_TRUNCATED))
            cut[id] = id;
        if (parent == cut[id])
            stacks[id].parent = 0;
    }

    vector_for_each (sample, &profile->samples) {
        uint32_t root = cut[sample->stack];
        if (root && are_threads)
            sample->thread = profile_thread(
                profile, &(struct profile_thread){.name = function_of(profile, root)});
        else if (root)
            import_mark_truncated(profile, sample);
        if (sample->stack == root)
            sample->stack = 0;
    }
}

void folded_roots_interpret(struct profile *profile)
{
    if (roots_can_be_threads(profile) && (has_second_root(profile) || has_marked_thread(profile)))
        cut_roots(profile, true);
    cut_roots(profile, false);
}

void folded_roots_follow(struct profile *profile, const struct profile *model)
{
    if (profile->threads.count > 1 || !roots_can_be_threads(profile))
        return;

    AUTO_INTERN struct intern names = {0};
    vector_for_each (thread, &model->threads)
        intern_add_string(&names, profile_text(model, thread->name));
    for (uint32_t id = 1, found; id < profile->stacks.count; id++) {
        struct bytes name = intern_bytes(&profile->strings, function_of(profile, id));
        if (!profile->stacks.items[id].parent &&
            intern_find(&names, name.data, name.size, &found)) {
            cut_roots(profile, true);
            return;
        }
    }
}
