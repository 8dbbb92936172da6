/* Writes styled lines that never pass the terminal's edges. */
#pragma once

#include "base/ansi.h"
#include "base/buffer.h"

/* Set the first four members and leave the rest zero. */
struct pen {
    struct buffer *out;
    size_t width;  /* 0 for no limit */
    size_t height; /* of the screen that it draws on, or 0 to write lines one after another */
    bool color;

    size_t line;
    size_t column;
};

/* The cells left in this line. */
size_t pen_room(const struct pen *pen);
/* The text may hold any bytes. `style` may be NULL. */
void pen_write(struct pen *pen, const char *style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Fills the line with spaces up to `column`. */
void pen_pad(struct pen *pen, const char *style, size_t column);
void pen_end_line(struct pen *pen);
