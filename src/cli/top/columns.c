#include "cli/top/columns.h"

#include "format/listing.h"

enum {
    SHARE_WIDTH = 6,
    GAP = 2,
    MIN_AMOUNT_WIDTH = 7,
    MIN_MODULE_WIDTH = 12,
    MAX_MODULE_WIDTH = 24,
    WIDTH_FOR_TOTAL = 32,
    WIDTH_FOR_AMOUNT = 56,
    WIDTH_FOR_MODULE = 72,
    MODULE_PART = 5, /* of the width */
};

struct columns {
    struct selection unit; /* only its metric is set */
    bool has_total;
    size_t amount_width; /* these two are 0 for a column that is left out */
    size_t module_width;
};

struct cells {
    const char *self;
    const char *total;
    const char *amount;
    const char *module;
};

/* On a screen, the widths do not follow the rows, or the names would jump from side to side. */
static struct columns choose_columns(const struct pen *pen, const struct browser *browser)
{
    const struct live_event *event = browser_event(browser);
    size_t width = pen->width ?: SIZE_MAX;
    struct columns columns = {.unit = {.metric = event ? event->metric : "samples"},
                              .has_total = width >= WIDTH_FOR_TOTAL};

    size_t widest = strlen(selection_amount(&columns.unit, browser->sum.counts.weight).text);
    if (width >= WIDTH_FOR_AMOUNT)
        columns.amount_width = MAX(MAX(widest, MIN_AMOUNT_WIDTH), text_width(columns.unit.metric));
    if (width >= WIDTH_FOR_MODULE)
        columns.module_width = MIN(MAX(width / MODULE_PART, MIN_MODULE_WIDTH), MAX_MODULE_WIDTH);
    return columns;
}

static void write_right(struct pen *pen, const char *style, const char *text, size_t width)
{
    int padding = (int)(width - MIN(width, text_width(text)));
    pen_write(pen, style, "%*s%s%*s", padding, "", text, GAP, "");
}

static void write_cells(struct pen *pen, const char *style, const struct columns *columns,
                        const struct cells *cells)
{
    write_right(pen, style, cells->self, SHARE_WIDTH);
    if (columns->has_total)
        write_right(pen, style, cells->total, SHARE_WIDTH);
    if (columns->amount_width)
        write_right(pen, style, cells->amount, columns->amount_width);
    if (!columns->module_width)
        return;

    AUTO_BUFFER struct buffer module = {0};
    size_t used = text_fit(&module, *cells->module ? cells->module : "-", columns->module_width);
    pen_write(pen, style, "%s%*s", buffer_string(&module),
              (int)(columns->module_width - used + GAP), "");
}

static void write_headings(struct pen *pen, const struct columns *columns,
                           const struct browser *browser)
{
    bool is_screen = pen->height;
    enum live_order order = is_screen ? browser->order : LIVE_ORDER_COUNT;
    pen_pad(pen, NULL, is_screen ? GAP : 0);
    write_cells(pen, ANSI_BOLD, columns,
                &(struct cells){order == LIVE_BY_SELF ? "↓self" : "self",
                                order == LIVE_BY_TOTAL ? "↓total" : "total", columns->unit.metric,
                                "module"});
    pen_write(pen, ANSI_BOLD, "%s%s", order == LIVE_BY_NAME ? "↓" : "",
              browser->path.count ? "caller" : "function");
    pen_end_line(pen);
}

static void write_row(struct pen *pen, const struct columns *columns, const struct live_row *row,
                      uint64_t whole, bool is_selected)
{
    const char *style = is_selected ? ANSI_REVERSE : NULL;
    if (pen->height)
        pen_write(pen, style, "%-*s", GAP, is_selected ? ">" : "");
    write_cells(pen, style, columns,
                &(struct cells){text_share(row->share.self, whole).text,
                                text_share(row->share.total, whole).text,
                                selection_amount(&columns->unit, row->share.self).text,
                                row->label.kind == LABEL_THREAD ? "[thread]" : row->label.module});

    AUTO_BUFFER struct buffer name = {0};
    label_fit(&name, &row->label, pen_room(pen));
    pen_write(pen, style ?: listing_color(&row->label), "%s", buffer_string(&name));
    if (is_selected)
        pen_pad(pen, style, pen->width);
    pen_end_line(pen);
}

void columns_write(struct pen *pen, const struct browser *browser, size_t first, size_t count)
{
    struct columns columns = choose_columns(pen, browser);
    write_headings(pen, &columns, browser);
    for (size_t i = first; i < browser->rows.count && i - first < count; i++)
        write_row(pen, &columns, &browser->rows.items[i], browser->sum.counts.weight,
                  pen->height && i == browser->cursor);
}
