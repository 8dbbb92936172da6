#include "object/dwarf/dwarf.h"

#include "fuzz.h"

enum {
    MAX_ADDRESSES = 48
};

void fuzz_dwarf(struct bytes input)
{
    AUTO_FUZZ_OBJECT struct fuzz_object file;
    if (!fuzz_object_init(&file, input, MAX_ADDRESSES) || !dwarf_is_in(file.object))
        return;

    struct dwarf *dwarf = dwarf_open(&(struct dwarf_options){
        .debug = file.object, .object = file.object, .warnings = &file.warnings});
    vector_for_each (address, &file.addresses) {
        const struct dwarf_frame *frames;
        size_t count = dwarf_frames_at(dwarf, *address, true, &frames);
        for (size_t i = 0; i < count; i++) {
            fuzz_touch(frames[i].function);
            fuzz_touch_text(frames[i].file);
        }
    }
    dwarf_close(dwarf);
}
