/* The Firefox Profiler's categories: one for each kind of frame, and one for each language. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* Indexes into the list that firefox_categories_write() gives. */
enum firefox_category {
    FIREFOX_CATEGORY_NATIVE,
    FIREFOX_CATEGORY_INLINED,
    FIREFOX_CATEGORY_KERNEL,
    FIREFOX_CATEGORY_JIT,
    FIREFOX_CATEGORY_FIRST_LANGUAGE,
    FIREFOX_CATEGORY_OTHER = FIREFOX_CATEGORY_FIRST_LANGUAGE + LANGUAGE_COUNT - LANGUAGE_FIRST,
};

/* That of the frame's own function, and not of those inlined into it. */
enum firefox_category firefox_category_of(const struct profile_frame *frame);
/* Appends a comma and the member "categories". */
void firefox_categories_write(struct buffer *out);
