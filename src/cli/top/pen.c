#include "cli/top/pen.h"

#include "base/text.h"
#include "cli/messages.h"

#define GO_TO_LINE_AND_ERASE "\033[%zuH\033[K"

static bool is_below_screen(const struct pen *pen)
{
    return pen->height && pen->line >= pen->height;
}

size_t pen_room(const struct pen *pen)
{
    if (is_below_screen(pen))
        return 0;
    return pen->width ? pen->width - pen->column : SIZE_MAX;
}

static void begin_line(struct pen *pen)
{
    if (pen->height && !pen->column && !is_below_screen(pen))
        buffer_format(pen->out, GO_TO_LINE_AND_ERASE, pen->line + 1);
}

void pen_write(struct pen *pen, const char *style, const char *format, ...)
{
    if (!pen_room(pen))
        return;

    AUTO_BUFFER struct buffer printable = {0};
    va_list arguments;
    va_start(arguments, format);
    terminal_text(&printable, format, arguments);
    va_end(arguments);

    bool is_styled = style && pen->color;
    begin_line(pen);
    buffer_text(pen->out, is_styled ? style : "");
    pen->column += text_fit(pen->out, buffer_string(&printable), pen_room(pen));
    buffer_text(pen->out, is_styled ? ANSI_PLAIN : "");
}

void pen_pad(struct pen *pen, const char *style, size_t column)
{
    if (column > pen->column)
        pen_write(pen, style, "%*s", (int)MIN(column - pen->column, pen_room(pen)), "");
}

void pen_end_line(struct pen *pen)
{
    begin_line(pen);
    if (!pen->height)
        buffer_u8(pen->out, '\n');
    pen->line++;
    pen->column = 0;
}
