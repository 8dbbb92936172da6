#include "analysis/internals.h"

#include <fnmatch.h>

static const struct plumbing_rules *const known_rules[] = {&cpython_plumbing};

static int compare_loops(const void *a, const void *b)
{
    const struct loop_range *left = a;
    const struct loop_range *right = b;
    if (left->object != right->object)
        return COMPARE(left->object, right->object);
    return COMPARE(left->start, right->start);
}

void plumbing_init(struct plumbing *plumbing, const struct profile *profile)
{
    *plumbing = (struct plumbing){.profile = profile};
    vector_for_each (runtime, &profile->runtimes) {
        for (size_t i = 0; i < ARRAY_SIZE(known_rules); i++) {
            if (!strcmp(known_rules[i]->runtime_kind, profile_text(profile, runtime->kind)))
                table_set_pointer(&plumbing->rules, runtime->object, (void *)known_rules[i]);
        }
        vector_for_each (range, &runtime->ranges)
            vector_push(&plumbing->loops,
                        (struct loop_range){runtime->object, range->start, range->end});
    }

    vector_sort(&plumbing->loops, compare_loops);
    for (size_t i = 1; i < plumbing->loops.count; i++) {
        struct loop_range *loop = &plumbing->loops.items[i];
        if (loop[-1].object == loop->object)
            loop->reach = MAX(loop->reach, loop[-1].reach);
    }
}

void plumbing_deinit(struct plumbing *plumbing)
{
    table_deinit(&plumbing->rules);
    table_deinit(&plumbing->roles);
    vector_deinit(&plumbing->loops);
}

static bool loop_covers(const struct plumbing *plumbing, uint32_t object, uint64_t address)
{
    const struct loop_range wanted = {.object = object, .start = address};
    const struct loop_range *loops = plumbing->loops.items;
    size_t low = 0;
    for (size_t high = plumbing->loops.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_loops(&loops[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && loops[low - 1].object == object && address < loops[low - 1].reach;
}

static bool is_in_loop(const struct plumbing *plumbing, const struct profile_frame *frame)
{
    vector_for_each (segment, &plumbing->profile->objects.items[frame->object].segments) {
        uint64_t distance = frame->address - segment->offset;
        if (distance < segment->size)
            return loop_covers(plumbing, frame->object, segment->address + distance);
    }
    return false;
}

static bool matches_any(const char *const *globs, const char *name)
{
    while (*globs && fnmatch(*globs, name, 0))
        globs++;
    return *globs;
}

static enum frame_role role_by_name(const struct plumbing_rules *rules, const char *function)
{
    /* A compiler's clone, such as "run_mod.lto_priv.0", has the role of its original. */
    AUTO_FREE char *name = xstrndup(function, strcspn(function, "."));
    if (matches_any(rules->loop, name))
        return ROLE_LOOP;
    if (matches_any(rules->plumbing, name))
        return ROLE_PLUMBING;
    if (!*function || matches_any(rules->passages, name))
        return ROLE_PASSAGE;
    return matches_any(rules->built_ins, name) ? ROLE_BUILT_IN : ROLE_WORK;
}

enum frame_role plumbing_name_role(struct plumbing *plumbing, const struct profile_frame *frame,
                                   uint32_t index)
{
    const struct profile *profile = plumbing->profile;
    const struct plumbing_rules *rules = table_get_pointer(&plumbing->rules, frame->object);
    if (frame->kind != FRAME_NATIVE || !rules)
        return ROLE_WORK;

    uint32_t function =
        index < frame->name_count ? profile->names.items[frame->first_name + index].function : 0;
    uint64_t key = table_key(frame->object, function);
    if (!table_get(&plumbing->roles, key))
        table_set(&plumbing->roles, key, role_by_name(rules, profile_text(profile, function)));
    return table_get(&plumbing->roles, key);
}

static bool is_trampoline(const struct profile *profile, const struct profile_frame *frame)
{
    if (frame->kind != FRAME_JIT || !frame->name_count)
        return false;

    const char *name = profile_text(profile, profile->names.items[frame->first_name].function);
    for (size_t i = 0; i < ARRAY_SIZE(known_rules); i++) {
        if (matches_any(known_rules[i]->trampolines, name))
            return true;
    }
    return false;
}

enum frame_role plumbing_role(struct plumbing *plumbing, const struct profile_frame *frame)
{
    if (is_trampoline(plumbing->profile, frame))
        return ROLE_PLUMBING;
    if (frame->kind == FRAME_NATIVE && is_in_loop(plumbing, frame))
        return ROLE_LOOP;
    return plumbing_name_role(plumbing, frame, 0);
}
