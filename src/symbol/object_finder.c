#include "symbol/object_finder.h"

#include "base/file.h"
#include "object/debug/candidate.h"
#include "object/debug/file.h"
#include "object/object_content.h"

struct wanted_object object_finder_describe(const struct profile *profile, uint32_t id)
{
    const struct profile_object *object = &profile->objects.items[id];
    return (struct wanted_object){
        .path = profile_text(profile, object->path),
        .build_id = profile_text(profile, object->build_id),
        .content_hash = profile_text(profile, object->content_hash),
        .link_name = profile_text(profile, object->link_name),
        .link_crc = object->link_crc,
        .image = object->image,
    };
}

/* A build id becomes part of paths and URLs, and the recording may come from anybody. */
static bool is_build_id(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return length && length < OBJECT_ID_SIZE && length % 2 == 0 && !text[length];
}

/* `*object` stays NULL, without an error, if there is no such file. */
static struct error *open_matching(int root_fd, const char *path,
                                   const struct wanted_object *wanted, struct object **object)
{
    AUTO_OBJECT struct object *candidate = NULL;
    TRY(debug_candidate_open(root_fd, path, &candidate));
    if (!candidate)
        return NULL;

    TRY(debug_candidate_check(candidate, &(struct debug_identity){.build_id = wanted->build_id}));
    /* A recording that was cut short may still have the stamp in place of the hash. */
    if (!*wanted->build_id && strcmp(object_quick_id(candidate), wanted->content_hash) != 0 &&
        strcmp(object_content_hash(candidate), wanted->content_hash) != 0)
        return error_new("its content differs from the recorded file's");
    *object = TAKE(candidate);
    return NULL;
}

bool object_finder_is_in_place(const struct object_finder *finder,
                               const struct wanted_object *wanted)
{
    if (wanted->image.size)
        return true;
    AUTO_OBJECT struct object *object = NULL;
    error_free(open_matching(finder->root_fd, wanted->path, wanted, &object));
    return object;
}

/* Code ranks first: it leads to its debug file, and not the other way round. */
static void keep_richer(struct object **best, struct object *candidate)
{
    if (candidate &&
        (!*best || debug_candidate_content(candidate) > debug_candidate_content(*best))) {
        object_release(best);
        *best = object_retain(candidate);
    }
}

static void search_folders(const struct object_finder *finder, const struct wanted_object *wanted,
                           struct object **best)
{
    const char *id = *wanted->build_id ? wanted->build_id : wanted->content_hash;
    for (const struct debug_entry *entry = NULL;
         (entry = debug_search_by_id(finder->search, id, entry));) {
        AUTO_OBJECT struct object *candidate = NULL;
        error_free(open_matching(entry->root_fd, entry->path, wanted, &candidate));
        keep_richer(best, candidate);
    }
}

/* Says what is wrong with a file in the folders whose name suggests that it was meant. */
static void refuse_namesake(const struct object_finder *finder, const struct wanted_object *wanted,
                            const char *suffix, struct buffer *reasons)
{
    AUTO_FREE char *name = xformat("%s%s", file_base_name(wanted->path), suffix);
    for (const struct debug_entry *entry = NULL;
         (entry = debug_search_by_name(finder->search, name, entry));) {
        if (entry->root_fd >= 0)
            continue;
        AUTO_OBJECT struct object *candidate = NULL;
        AUTO_ERROR struct error *error = open_matching(-1, entry->path, wanted, &candidate);
        if (error) {
            buffer_format(reasons, "; not using %s: %s", entry->path, error->message);
            return;
        }
    }
}

static struct error *explain(const struct object_finder *finder, const struct wanted_object *wanted,
                             const struct error *refusal)
{
    AUTO_BUFFER struct buffer reasons = {0};
    if (refusal)
        buffer_format(&reasons, "; not using %s%s: %s", finder->root_path, wanted->path,
                      refusal->message);
    refuse_namesake(finder, wanted, "", &reasons);
    refuse_namesake(finder, wanted, ".debug", &reasons);
    return error_new("found no file with %s%s%s", *wanted->build_id ? "build id " : "its content",
                     wanted->build_id, buffer_string(&reasons));
}

struct error *object_finder_open(const struct object_finder *finder,
                                 const struct wanted_object *wanted, struct object **object)
{
    if (wanted->image.size)
        return error_wrap(object_open_memory(wanted->image, wanted->path, object),
                          "its copy in the recording is damaged");
    if (*wanted->build_id ? !is_build_id(wanted->build_id) : !*wanted->content_hash)
        return error_new("the recording has neither its build id nor a hash of its content");

    AUTO_ERROR struct error *refusal = open_matching(finder->root_fd, wanted->path, wanted, object);
    search_folders(finder, wanted, object);
    if (!*object)
        *object = debuginfod_fetch(&finder->search->debuginfod, DEBUGINFOD_EXECUTABLE,
                                   wanted->build_id, finder->warnings);
    if (!*object) {
        struct debug_missing_object missing = {finder->root_fd, wanted->path, wanted->build_id,
                                               wanted->link_name, wanted->link_crc};
        *object = debug_file_of_missing(finder->search, &missing, finder->warnings);
    }
    return *object ? NULL : explain(finder, wanted, refusal);
}
