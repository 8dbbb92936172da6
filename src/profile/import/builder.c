#include "profile/import/builder.h"

#include "base/text.h"

void import_builder_deinit(struct import_builder *builder)
{
    vector_deinit(&builder->first_children);
    table_deinit(&builder->other_children);
    table_deinit(&builder->roots);
}

static uint32_t add_stack(struct import_builder *builder, uint32_t parent, uint32_t frame)
{
    struct profile *profile = builder->profile;
    vector_push(&profile->stacks, (struct profile_stack){parent, frame});
    vector_resize(&builder->first_children, profile->stacks.count);
    builder->calls += MAX(profile->frames.items[frame].name_count, 1);
    return profile->stacks.count - 1;
}

/* Most stacks have one child at most, which is found without hashing. */
uint32_t import_stack(struct import_builder *builder, uint32_t thread, uint32_t parent,
                      uint32_t frame)
{
    if (parent) {
        uint32_t first = builder->first_children.items[parent];
        if (!first) {
            first = add_stack(builder, parent, frame);
            builder->first_children.items[parent] = first;
        }
        if (builder->profile->stacks.items[first].frame == frame)
            return first;
    }

    struct table *children = parent ? &builder->other_children : &builder->roots;
    uint64_t key = table_key(parent ?: thread, frame);
    uint32_t stack = table_get(children, key);
    if (!stack) {
        stack = add_stack(builder, parent, frame);
        table_set(children, key, stack);
    }
    return stack;
}

struct error *import_sample(struct import_builder *builder, const struct profile_sample *sample)
{
    if (builder->calls > IMPORT_MAX_CALLS)
        return error_new("the call tree grows past the limit of %s frames",
                         text_count(IMPORT_MAX_CALLS).text);
    if (builder->profile->samples.count == IMPORT_MAX_SAMPLES)
        return error_new("there are more samples than the limit of %s",
                         text_count(IMPORT_MAX_SAMPLES).text);
    vector_push(&builder->profile->samples, *sample);
    return NULL;
}

uint32_t import_frame(struct profile *profile, enum frame_kind kind, uint32_t module,
                      const struct profile_name *names, size_t name_count)
{
    /* The content hash keeps made-up addresses apart from real ones in a file of that name. */
    struct profile_object named = {
        .path = module, .content_hash = profile_string(profile, "0"), .has_symbols = true};
    uint32_t object = 0;
    if (kind == FRAME_NATIVE && !profile_find_object(profile, &named, &object))
        object = profile_add_object(profile, &named);

    uint32_t frame = profile->frames.count;
    vector_push(&profile->frames,
                (struct profile_frame){.kind = kind, .object = object, .address = frame});
    profile_name_frame(profile, frame, 0, names, name_count);
    return frame;
}

void import_mark_truncated(struct profile *profile, struct profile_sample *sample)
{
    struct profile_context context = {.stop_reason = profile_string(profile, "marked_truncated")};
    profile_set_context(profile, sample, context);
}
