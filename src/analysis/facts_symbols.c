#include "analysis/facts_symbols.h"

const char **facts_symbols(const struct profile *profile)
{
    const char **states = xcalloc(profile->objects.count + 1, sizeof(*states));
    for (size_t i = 0; i < profile->objects.count; i++)
        states[i] = profile->objects.items[i].has_symbols ? "yes" : "no";

    vector_for_each (frame, &profile->frames) {
        if (frame->kind != FRAME_NATIVE || !frame->name_count ||
            profile->objects.items[frame->object].has_symbols)
            continue;
        const char *name = profile_text(profile, profile->names.items[frame->first_name].function);
        if (*name && !strstr(name, "@plt"))
            states[frame->object] = "exports";
    }
    return states;
}
