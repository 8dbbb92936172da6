#include "object/dwarf/line_files.h"

#include <limits.h>

#include "base/bytes.h"

/* Before DWARF 5, entry 0 is not stored, and an empty name ends the list. */
static void read_old_list(struct dwarf_line_list *list, struct cursor *cursor, bool has_details)
{
    vector_push(&list->all, (struct dwarf_line_file){0});
    for (;;) {
        struct dwarf_line_file item = {.name = {DW_FORM_string, cursor->position}};
        const char *name = cursor_string(cursor);
        if (!name || !*name)
            return;
        if (has_details) {
            item.folder = cursor_uleb(cursor);
            cursor_uleb(cursor); /* time */
            cursor_uleb(cursor); /* size */
        }
        vector_push(&list->all, item);
    }
}

static void read_list(struct dwarf_line_list *list, struct dwarf_file *file,
                      const struct dwarf_encoding *encoding, struct cursor *cursor)
{
    struct {
        uint64_t content;
        uint32_t form;
    } fields[UINT8_MAX];
    uint8_t field_count = cursor_u8(cursor);
    for (unsigned i = 0; i < field_count; i++) {
        fields[i].content = cursor_uleb(cursor);
        fields[i].form = cursor_uleb(cursor);
    }

    uint64_t count = cursor_uleb(cursor);
    if (count > cursor_left(cursor) ||
        !dwarf_file_spend(file, DWARF_LINE, count * MAX(field_count, 1)))
        cursor_fail(cursor);
    for (; count && !cursor->failed; count--) {
        struct dwarf_line_file item = {0};
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t number = dwarf_read_form(cursor, encoding, fields[i].form);
            if (fields[i].content == DW_LNCT_path)
                item.name = (struct dwarf_value){fields[i].form, number};
            else if (fields[i].content == DW_LNCT_directory_index)
                item.folder = number;
        }
        vector_push(&list->all, item);
    }
}

void dwarf_line_files_read(struct dwarf_line_files *lists, struct dwarf_file *file,
                           const struct dwarf_encoding *encoding, struct cursor *cursor)
{
    if (encoding->version == 5) {
        read_list(&lists->folders, file, encoding, cursor);
        read_list(&lists->files, file, encoding, cursor);
    } else {
        read_old_list(&lists->folders, cursor, false);
        read_old_list(&lists->files, cursor, true);
    }
}

void dwarf_line_files_deinit(struct dwarf_line_files *lists)
{
    vector_deinit(&lists->folders.all);
    vector_deinit(&lists->files.all);
}

static void descend(struct buffer *path, struct bytes part)
{
    if (!part.size)
        return;
    if (bytes_start_with(part, "/"))
        path->size = 0;
    if (path->size && !bytes_end_with(buffer_bytes(path), "/"))
        buffer_text(path, "/");
    buffer_append(path, part.data, MIN(part.size, PATH_MAX));
}

const char *dwarf_line_files_path(struct dwarf_line_files *lists, struct dwarf_unit *unit,
                                  uint64_t index, struct intern *paths)
{
    if (index >= lists->files.all.count)
        return NULL;
    struct dwarf_line_file *file = &lists->files.all.items[index];
    if (file->path)
        return file->path;

    struct bytes name = dwarf_unit_string(unit, file->name, DWARF_LINE);
    if (!name.size)
        return NULL;
    struct bytes folder = {0};
    if (file->folder < lists->folders.all.count)
        folder = dwarf_unit_string(unit, lists->folders.all.items[file->folder].name, DWARF_LINE);

    /* Folder 0 is the compiler's own, and the others are relative to it. */
    AUTO_BUFFER struct buffer path = {0};
    if (file->folder || !folder.size)
        descend(&path, dwarf_entry_string(unit, &unit->root, DWARF_FOLDER));
    descend(&path, folder);
    descend(&path, name);
    if (!dwarf_file_spend_memory(unit->file, DWARF_LINE, path.size))
        return NULL;
    file->path = intern_string(paths, intern_add(paths, path.data, path.size));
    return file->path;
}
