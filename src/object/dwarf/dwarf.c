#include "object/dwarf/dwarf.h"

#include "object/dwarf/index.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/names.h"
#include "object/dwarf/scopes.h"
#include "object/dwarf/split.h"

struct dwarf {
    struct dwarf_options options;
    VECTOR(struct dwarf_file *) files; /* the main one first */
    struct dwarf_file *package;
    struct dwarf_index index;
    struct dwarf_names names;
    struct intern paths;
    VECTOR(struct dwarf_frame) frames;
};

bool dwarf_is_in(const struct object *object)
{
    return dwarf_find_section(object, DWARF_INFO);
}

bool dwarf_is_packed(const struct object *object)
{
    const struct section *section = dwarf_find_section(object, DWARF_INFO);
    return section && section_is_compressed(section);
}

static struct dwarf_file *add_file(struct dwarf *dwarf, struct object *object)
{
    struct dwarf_file *file = xmalloc(sizeof(*file));
    dwarf_file_init(file, object, dwarf->options.warnings);
    vector_push(&dwarf->files, file);
    return file;
}

static void free_file(struct dwarf_file *file)
{
    table_for_each (entry, &file->units) {
        struct dwarf_unit *unit = entry->pointer;
        dwarf_scopes_free(unit->scopes);
        dwarf_lines_free(unit->lines);
        free(unit);
    }
    dwarf_abbreviations_free_all(file);
    dwarf_file_deinit(file);
    free(file);
}

struct dwarf *dwarf_open(const struct dwarf_options *options)
{
    struct dwarf *dwarf = xcalloc(1, sizeof(*dwarf));
    dwarf->options = *options;

    struct dwarf_file *file = add_file(dwarf, options->debug);
    AUTO_OBJECT struct object *supplement =
        debug_file_supplement(options->search, options->debug, options->warnings);
    if (supplement)
        file->supplement = add_file(dwarf, supplement);
    dwarf_index_init(&dwarf->index, file);
    return dwarf;
}

void dwarf_close(struct dwarf *dwarf)
{
    if (!dwarf)
        return;
    dwarf_index_deinit(&dwarf->index);
    dwarf_names_deinit(&dwarf->names);
    intern_deinit(&dwarf->paths);
    vector_for_each (file, &dwarf->files)
        free_file(*file);
    vector_deinit(&dwarf->files);
    vector_deinit(&dwarf->frames);
    free(dwarf);
}

static char *root_string(struct dwarf_unit *unit, enum dwarf_attribute attribute)
{
    struct bytes text = dwarf_entry_string(unit, &unit->root, attribute);
    return xstrndup(text.data ? (const char *)text.data : "", text.size);
}

static struct dwarf_unit *find_split_unit(struct dwarf *dwarf, struct dwarf_unit *skeleton)
{
    struct dwarf_unit *unit =
        dwarf->package ? dwarf_split_find(dwarf->package, skeleton->dwo_id) : NULL;
    if (unit)
        return unit;

    const struct dwarf_options *options = &dwarf->options;
    AUTO_FREE char *folder = root_string(skeleton, DWARF_FOLDER);
    AUTO_FREE char *name = root_string(skeleton, DWARF_DWO_NAME);
    AUTO_OBJECT struct object *object =
        debug_file_split(options->search, options->object, folder, name, options->warnings);
    if (!object)
        return NULL;

    struct dwarf_file *file = add_file(dwarf, object);
    unit = dwarf_split_find(file, skeleton->dwo_id);
    if (unit && dwarf_split_is_package(file))
        dwarf->package = file;
    if (unit)
        return unit;

    if (!file->is_damaged)
        warnings_add(options->warnings, "%s: it is from another build than %s, so it is not used",
                     object->path, options->object->path);
    free_file(dwarf->files.items[--dwarf->files.count]);
    return NULL;
}

static struct dwarf_unit *full_unit(struct dwarf *dwarf, struct dwarf_unit *unit)
{
    if (!unit->full) {
        bool is_skeleton = unit->root.values[DWARF_DWO_NAME].form;
        struct dwarf_unit *split = is_skeleton ? find_split_unit(dwarf, unit) : NULL;
        unit->full = split ? split : unit;
        unit->full->skeleton = unit;
    }
    return unit->full;
}

static void reverse(struct dwarf_frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct dwarf_frame kept = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = kept;
    }
}

size_t dwarf_frames_at(struct dwarf *dwarf, uint64_t address, bool name_first,
                       const struct dwarf_frame **frames)
{
    struct dwarf_unit *unit = dwarf_index_find(&dwarf->index, address);
    if (!unit)
        return 0;

    struct dwarf_lines *lines = dwarf_lines_of(unit);
    const struct dwarf_line *row = dwarf_lines_find(lines, address);
    struct dwarf_frame frame = {0};
    if (row) {
        frame.file = dwarf_line_files_path(&lines->files, unit, row->file, &dwarf->paths);
        frame.line = row->line;
    }

    struct dwarf_unit *full = full_unit(dwarf, unit);
    const struct dwarf_scopes *scopes = dwarf_scopes_of(full);
    const struct dwarf_span *innermost = dwarf_spans_highest(&scopes->code, address);
    const struct dwarf_scope *scope = innermost ? &scopes->all.items[innermost->value] : NULL;

    dwarf->frames.count = 0;
    for (; scope && scope->caller; scope = &scopes->all.items[scope->caller - 1]) {
        frame.function = dwarf_names_get(&dwarf->names, full, scope->entry);
        vector_push(&dwarf->frames, frame);
        frame = (struct dwarf_frame){
            .file = dwarf_line_files_path(&lines->files, unit, scope->call_file, &dwarf->paths),
            .line = scope->call_line,
        };
    }
    if (scope && name_first)
        frame.function = dwarf_names_get(&dwarf->names, full, scope->entry);
    if (scope || row)
        vector_push(&dwarf->frames, frame);

    reverse(dwarf->frames.items, dwarf->frames.count);
    *frames = dwarf->frames.items;
    return dwarf->frames.count;
}
