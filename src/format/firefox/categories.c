#include "format/firefox/categories.h"

#include "format/json_text.h"

struct category {
    const char *name;
    const char *color;
};

enum firefox_category firefox_category_of(const struct profile_frame *frame)
{
    static const enum firefox_category by_kind[] = {
        [FRAME_NATIVE] = FIREFOX_CATEGORY_NATIVE, [FRAME_KERNEL] = FIREFOX_CATEGORY_KERNEL,
        [FRAME_JIT] = FIREFOX_CATEGORY_JIT,       [FRAME_RUNTIME] = FIREFOX_CATEGORY_OTHER,
        [FRAME_UNKNOWN] = FIREFOX_CATEGORY_OTHER,
    };
    if (frame->language >= LANGUAGE_FIRST)
        return FIREFOX_CATEGORY_FIRST_LANGUAGE + frame->language - LANGUAGE_FIRST;
    return by_kind[frame->kind];
}

void firefox_categories_write(struct buffer *out)
{
    struct category categories[] = {
        [FIREFOX_CATEGORY_NATIVE] = {"Native", "yellow"},
        [FIREFOX_CATEGORY_INLINED] = {"Inlined", "green"},
        [FIREFOX_CATEGORY_KERNEL] = {"Kernel", "orange"},
        [FIREFOX_CATEGORY_JIT] = {"JIT", "purple"},
        [FIREFOX_CATEGORY_OTHER] = {"Other", "grey"},
    };
    language_for_each (language) {
        const struct language_info *info = language_info(language);
        categories[FIREFOX_CATEGORY_FIRST_LANGUAGE + language - LANGUAGE_FIRST] =
            (struct category){info->name, info->colors.firefox};
    }

    buffer_text(out, ",\"categories\":[");
    for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
        json_text_comma(out, i);
        buffer_format(out, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                      categories[i].name, categories[i].color);
    }
    buffer_u8(out, ']');
}
