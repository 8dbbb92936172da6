/* Frames without a symbol. Their offsets mean the same only within one build of a file. */
#include "analysis/diff/align.h"
#include "base/file.h"

static struct match_name object_name(const struct profile *profile, uint32_t id)
{
    const struct profile_object *object = &profile->objects.items[id];
    return (struct match_name){
        file_base_name(profile_text(profile, object->path)),
        profile_text(profile, object->build_id ? object->build_id : object->content_hash)};
}

static void by_build(struct buffer *out, struct match_name name, const void *context)
{
    (void)context;
    buffer_text(out, name.place);
}

static void by_name(struct buffer *out, struct match_name name, const void *context)
{
    (void)context;
    buffer_text(out, name.text);
}

/* "libz.so.1.3" gives "libz", and "app-v2" gives "app". */
static void by_stem(struct buffer *out, struct match_name name, const void *context)
{
    buffer_append(out, name.text, strcspn(name.text, context));
}

static bool is_unnamed(const struct profile *profile, const struct profile_frame *frame)
{
    return frame->kind == FRAME_NATIVE && !frame->is_inlined &&
           (!frame->name_count || !profile->names.items[frame->first_name].function);
}

static void lump(struct profile *profile, uint32_t frame, const char *file)
{
    AUTO_FREE char *text = xformat("%s+[unnamed]", file);
    struct profile_name name = {.function = profile_string(profile, text)};
    profile_name_frame(profile, frame, 0, &name, 1);
}

/* `rebuilt` holds the entries that stand for two builds. */
static void respell(struct profile *profile, const uint32_t *entries, const struct matcher *matcher,
                    const struct table *rebuilt, struct intern *lumped)
{
    for (size_t id = 0; id < profile->objects.count; id++) {
        const char *name = matcher_result(matcher, entries[id]).text;
        if (strcmp(name, object_name(profile, id).text) != 0)
            profile->objects.items[id].path = profile_string(profile, name);
    }

    for (size_t id = 0; id < profile->frames.count; id++) {
        const struct profile_frame *frame = &profile->frames.items[id];
        if (!is_unnamed(profile, frame) ||
            !table_get(rebuilt, matcher->entries.items[entries[frame->object]].target))
            continue;
        const char *file = object_name(profile, frame->object).text;
        intern_add_string(lumped, file);
        lump(profile, id, file);
    }
}

static void warn(struct warnings *warnings, const struct intern *lumped)
{
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < intern_count(lumped); i++)
        buffer_format(&list, "%s%s", i ? ", " : "", intern_string(lumped, i));
    if (list.size)
        warnings_add(warnings,
                     "the builds of %s differ, so code without symbols is compared as one "
                     "function for each file, FILE+[unnamed]; 'hotwick symbolize' can add names",
                     buffer_string(&list));
}

/* Every function of such a file would be "gone" on one side and "new" on the other. */
static void warn_of_lost_symbols(const struct profile profiles[DIFF_SIDES], const uint32_t *entries,
                                 const struct matcher *matcher, struct warnings *warnings)
{
    enum {
        NAMED = 1,
        BARE = 2
    };
    AUTO_TABLE struct table seen = {0}; /* by side and paired file */
    for (int side = 0; side < DIFF_SIDES; entries += profiles[side++].objects.count) {
        const struct profile *profile = &profiles[side];
        vector_for_each (frame, &profile->frames) {
            if (frame->kind != FRAME_NATIVE || profile_is_imported(profile))
                continue;
            uint32_t file = matcher->entries.items[entries[frame->object]].target;
            uint64_t state = profile->objects.items[frame->object].has_symbols ? NAMED : BARE;
            uint64_t other = table_get(&seen, table_key(!side, file));
            if (other && other != state && !table_get(&seen, table_key(side, file)))
                warnings_add(warnings,
                             "%s has no symbols in %s, so its functions cannot match; "
                             "'hotwick symbolize' can add names",
                             object_name(profile, frame->object).text,
                             state == BARE ? "AFTER" : "BEFORE");
            table_set(&seen, table_key(side, file), state);
        }
    }
}

void align_unnamed(struct profile profiles[DIFF_SIDES], struct warnings *warnings)
{
    AUTO_MATCHER struct matcher matcher = {0};
    size_t earlier = profiles[DIFF_BEFORE].objects.count;
    AUTO_VECTOR VECTOR(uint32_t) entries = {0}; /* for the objects of one side, then the other */
    vector_reserve(&entries, earlier + profiles[DIFF_AFTER].objects.count);
    for (int side = 0; side < DIFF_SIDES; side++) {
        for (size_t id = 0; id < profiles[side].objects.count; id++)
            vector_push(&entries, matcher_add(&matcher, side, object_name(&profiles[side], id)));
    }

    matcher_pair(&matcher, by_build, NULL);
    matcher_pair(&matcher, by_name, NULL);
    matcher_pair(&matcher, by_stem, ".");
    matcher_pair(&matcher, by_stem, ".-_0123456789");

    warn_of_lost_symbols(profiles, entries.items, &matcher, warnings);

    AUTO_TABLE struct table rebuilt = {0};
    for (size_t id = 0; id < earlier; id++) {
        const char *before = object_name(&profiles[DIFF_BEFORE], id).place;
        const char *after = matcher_result(&matcher, entries.items[id]).place;
        if (*before && *after && strcmp(before, after) != 0)
            table_set(&rebuilt, matcher.entries.items[entries.items[id]].target, true);
    }

    AUTO_INTERN struct intern lumped = {0};
    respell(&profiles[DIFF_BEFORE], entries.items, &matcher, &rebuilt, &lumped);
    respell(&profiles[DIFF_AFTER], entries.items + earlier, &matcher, &rebuilt, &lumped);
    warn(warnings, &lumped);
}
