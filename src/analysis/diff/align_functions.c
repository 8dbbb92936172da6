#include "analysis/diff/align.h"
#include "analysis/diff/stable_name.h"
#include "analysis/short_name.h"

enum {
    MAX_PATH_PARTS = 6 /* at the end of a source file's path, that can tell it from another */
};

/* One of a frame's names, and its entry in the matcher. */
struct use {
    struct profile *profile;
    struct profile_name *name;
    uint32_t entry;
};

struct alignment {
    struct matcher matcher;
    VECTOR(struct use) uses;
};

static void alignment_deinit(struct alignment *alignment)
{
    matcher_deinit(&alignment->matcher);
    vector_deinit(&alignment->uses);
}

/* An interpreter's frames are spelled with their file; the others are not. */
static void gather(struct alignment *alignment, struct profile profiles[DIFF_SIDES],
                   bool of_runtime)
{
    for (int side = 0; side < DIFF_SIDES; side++) {
        struct profile *profile = &profiles[side];
        vector_for_each (frame, &profile->frames) {
            if ((frame->kind == FRAME_RUNTIME) != of_runtime)
                continue;
            for (size_t i = 0; i < frame->name_count; i++) {
                struct profile_name *name = &profile->names.items[frame->first_name + i];
                struct match_name spelling = {profile_text(profile, name->function),
                                              profile_text(profile, of_runtime ? name->file : 0)};
                uint32_t entry = matcher_add(&alignment->matcher, side, spelling);
                vector_push(&alignment->uses, (struct use){profile, name, entry});
            }
        }
    }
}

static void respell(struct alignment *alignment)
{
    vector_for_each (use, &alignment->uses) {
        struct match_name result = matcher_result(&alignment->matcher, use->entry);
        use->name->function = profile_string(use->profile, result.text);
        if (*result.place)
            use->name->file = profile_string(use->profile, result.place);
    }
}

static void with_path_end(struct buffer *out, struct match_name name, const void *context)
{
    const char *tail = name.place + strlen(name.place);
    for (int parts = *(const int *)context; parts && tail > name.place;)
        parts -= *--tail == '/';
    buffer_format(out, "%s/%s", name.text, tail + (*tail == '/'));
}

static void align_paths(struct profile profiles[DIFF_SIDES])
{
    CLEANUP(alignment_deinit) struct alignment alignment = {0};
    gather(&alignment, profiles, true);
    for (int parts = MAX_PATH_PARTS; parts >= 0; parts--)
        matcher_pair(&alignment.matcher, with_path_end, &parts);
    respell(&alignment);
}

static void without_serials(struct buffer *out, struct match_name name, const void *context)
{
    (void)context;
    stable_name(out, name.text);
}

static void align_serials(struct profile profiles[DIFF_SIDES])
{
    CLEANUP(alignment_deinit) struct alignment alignment = {0};
    gather(&alignment, profiles, false);
    matcher_merge(&alignment.matcher, without_serials, NULL);
    respell(&alignment);
}

static void without_types(struct buffer *out, struct match_name name, const void *context)
{
    (void)context;
    AUTO_FREE char *called = xformat("%s%s", name.text, strchr(name.text, '(') ? "" : "()");
    short_name(out, called);
    if (!strcmp(buffer_string(out), called))
        out->size = 0;
}

static bool has_parameter_lists(const struct profile *profile)
{
    AUTO_BUFFER struct buffer brief = {0};
    vector_for_each (name, &profile->names) {
        const char *function = profile_text(profile, name->function);
        brief.size = 0;
        short_name(&brief, function);
        if (brief.size < strlen(function))
            return true;
    }
    return false;
}

/* perf and its kin leave out the parameters of C++ functions. */
static void align_types(struct profile profiles[DIFF_SIDES])
{
    if (has_parameter_lists(&profiles[DIFF_BEFORE]) == has_parameter_lists(&profiles[DIFF_AFTER]))
        return;
    CLEANUP(alignment_deinit) struct alignment alignment = {0};
    gather(&alignment, profiles, false);
    matcher_merge(&alignment.matcher, without_types, NULL);
    respell(&alignment);
}

static const char *function_of(const struct profile *profile, const struct profile_frame *frame)
{
    return profile_text(profile,
                        frame->name_count ? profile->names.items[frame->first_name].function : 0);
}

/* Other tools may not mark kernel and JIT frames. A frame without a file takes the model's mark. */
static void adopt_kinds(struct profile *profile, const struct profile *model)
{
    AUTO_TABLE struct table kinds = {0}; /* a string of `profile` → a bit for each kind */
    vector_for_each (frame, &model->frames) {
        uint32_t function = profile_string(profile, function_of(model, frame));
        table_set(&kinds, function, table_get(&kinds, function) | 1U << frame->kind);
    }

    vector_for_each (frame, &profile->frames) {
        if (frame->kind != FRAME_NATIVE || profile->objects.items[frame->object].path)
            continue;
        uint64_t found = table_get(&kinds, profile_string(profile, function_of(profile, frame)));
        if (found == 1U << FRAME_KERNEL)
            frame->kind = FRAME_KERNEL;
        else if (found == 1U << FRAME_JIT)
            frame->kind = FRAME_JIT;
    }
}

void align_functions(struct profile profiles[DIFF_SIDES])
{
    align_paths(profiles);
    align_serials(profiles);
    align_types(profiles);
    adopt_kinds(&profiles[DIFF_BEFORE], &profiles[DIFF_AFTER]);
    adopt_kinds(&profiles[DIFF_AFTER], &profiles[DIFF_BEFORE]);
}
