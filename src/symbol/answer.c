#include "symbol/answer.h"

void answer_store(struct profile *profile, const struct name_batch *batch,
                  const struct name_query *query)
{
    struct profile_name names[PROFILE_MAX_NAMES];
    size_t count = MIN(query->name_count, ARRAY_SIZE(names));
    for (size_t i = 0; i < count; i++) {
        const struct source_name *name = &batch->names.items[query->first_name + i];
        names[i] = (struct profile_name){
            .function = name->function ? profile_string(profile, name->function) : 0,
            .file = name->file ? profile_string(profile, name->file) : 0,
            .line = name->line,
            .start_line = name->start_line,
        };
    }

    /* A debug file has no CFI, so it cannot tell where a function without a name starts. */
    uint32_t function_offset = query->function_offset;
    if (!function_offset && !(count && names[0].function))
        function_offset = profile->frames.items[query->frame].function_offset;
    if (count || query->function_offset)
        profile_name_frame(profile, query->frame, function_offset, names, count);
}

bool answer_is_richer(const struct profile *profile, const struct name_batch *batch,
                      const struct name_query *query)
{
    const struct profile_frame *frame = &profile->frames.items[query->frame];
    bool had_function = frame->name_count && profile->names.items[frame->first_name].function;
    bool has_function = query->name_count && batch->names.items[query->first_name].function;
    if (had_function != has_function)
        return has_function;

    int gained = 0;
    for (size_t i = 0; i < MIN(query->name_count, PROFILE_MAX_NAMES); i++) {
        const struct source_name *name = &batch->names.items[query->first_name + i];
        gained += (name->function && *name->function) + (name->file && *name->file) + !!name->line +
                  !!name->start_line;
    }
    for (size_t i = 0; i < frame->name_count; i++) {
        const struct profile_name *name = &profile->names.items[frame->first_name + i];
        gained -= !!name->function + !!name->file + !!name->line + !!name->start_line;
    }
    if (gained)
        return gained > 0;
    return !has_function && query->function_offset && !frame->function_offset;
}
