#include "cli/top/page.h"

#include "cli/top/columns.h"

enum {
    HEIGHT_FOR_NOTES = 10, /* a lower screen spends its lines on rows */
    KEY_WIDTH = 17,
    MIN_EVENT_WIDTH = 6,
    PERCENT = 100,
};

static const char *const help[][2] = {
    {"↑ ↓ PgUp PgDn", "select a function; the selection stays on it"},
    {"Home End", "follow the first row; select the last"},
    {"Enter →", "show its callers, then theirs"},
    {"← Esc", "go back"},
    {"/", "filter by function or module; Esc clears it"},
    {"s", "sort by self, total or name"},
    {"w", "show the last seconds, or all since the start"},
    {"e Tab", "show the next event"},
    {"p Space", "pause the view; sampling goes on"},
    {"q", "quit"},
    {"", ""},
    {"self", "the share spent in the function itself"},
    {"total", "the same with all that it calls"},
    {"", "a caller's row has the part that came through it"},
};

/* Writes a part of a line only if all of it fits. */
static void write_whole(struct pen *pen, const char *style, const char *text, const char *more)
{
    if (text_width(text) + text_width(more) <= pen_room(pen))
        pen_write(pen, style, "%s%s", text, more);
}

static void write_title(struct pen *pen, const struct page *page, const struct browser *browser)
{
    const struct live_counts *counts = &browser->sum.counts;
    AUTO_BUFFER struct buffer state = {0};
    if (browser_history(browser)->has_cpu && counts->duration_ns)
        buffer_format(&state, "  CPU %.0f%%",
                      PERCENT * (double)counts->cpu_ns / (double)counts->duration_ns);
    buffer_text(&state, browser->is_paused ? "  PAUSED" : "");

    AUTO_BUFFER struct buffer target = {0};
    AUTO_BUFFER struct buffer fitted = {0};
    text_printable(&target, page->target);
    text_fit(&fitted, buffer_string(&target), pen_room(pen) - MIN(pen_room(pen), state.size));
    pen_write(pen, ANSI_BOLD, "%s", buffer_string(&fitted));
    pen_write(pen, browser->is_paused ? ANSI_YELLOW : NULL, "%s", buffer_string(&state));
    pen_end_line(pen);
}

/* Words go before figures do: a narrow line has only the event, the time and the quality. */
static void write_counts(struct pen *pen, const struct browser *browser)
{
    const struct live_counts *counts = &browser->sum.counts;
    const struct live_event *event = browser_event(browser);
    if (!event) {
        pen_end_line(pen);
        return;
    }

    AUTO_BUFFER struct buffer quality = {0};
    if (counts->samples)
        buffer_format(&quality, ", %s complete",
                      text_share(counts->samples - counts->truncated, counts->samples).text);
    buffer_format(&quality, ", %s lost", text_count(counts->lost).text);

    struct short_text duration = text_duration(counts->duration_ns);
    AUTO_FREE char *words =
        xformat("%s %s sample%s in %s%s%s", text_count(counts->samples).text, event->name,
                counts->samples == 1 ? "" : "s", browser->since_start ? "" : "the last ",
                duration.text, browser->since_start ? " since the start" : "");
    size_t room = pen_room(pen) - MIN(pen_room(pen), quality.size);
    if (text_width(words) > room) {
        AUTO_BUFFER struct buffer name = {0};
        text_fit(&name, event->name, MAX(room / 2, MIN_EVENT_WIDTH));
        pen_write(pen, NULL, "%s, %s", buffer_string(&name), duration.text);
    } else {
        pen_write(pen, NULL, "%s", words);
    }
    pen_write(pen, counts->lost ? ANSI_YELLOW : NULL, "%s", buffer_string(&quality));
    pen_end_line(pen);
}

static void write_note(struct pen *pen, const char *style, const char *prefix, const char *text)
{
    if (!*text || pen->height < HEIGHT_FOR_NOTES)
        return;
    pen_write(pen, style, "%s%s", prefix, text);
    pen_end_line(pen);
}

/* The function and the end of its path matter most, so the middle is the first to go. */
static void write_path(struct pen *pen, const struct browser *browser)
{
    const struct label *path = browser->path.items;
    size_t count = browser->path.count;
    pen_write(pen, NULL, "Callers of ");

    AUTO_BUFFER struct buffer name = {0};
    label_fit(&name, path, count == 1 ? pen_room(pen) : pen_room(pen) / 2);
    pen_write(pen, ANSI_BOLD, "%s", buffer_string(&name));

    size_t first = count;
    for (size_t needed = text_width(" ← …"); first > 1; first--) {
        needed += text_width(" ← ") + text_width(path[first - 1].text);
        if (needed > pen_room(pen) && first < count)
            break;
    }
    pen_write(pen, NULL, "%s", first > 1 ? " ← …" : "");
    for (size_t i = first; i < count; i++)
        pen_write(pen, NULL, " ← %s", path[i].text);
}

static const char *why_empty(const struct browser *browser)
{
    if (!browser_event(browser))
        return "Waiting for the first samples…";
    if (!browser->sum.counts.weight)
        return strcmp(browser_event(browser)->name, "cpu") ? "The event did not occur."
                                                           : "The target is idle.";
    return *browser->level.filter ? "Nothing matches the filter." : "It was not sampled.";
}

static void write_rows(struct pen *pen, const struct browser *browser, size_t first, size_t count)
{
    columns_write(pen, browser, first, count);
    if (browser->rows.count)
        return;
    pen_write(pen, ANSI_DIM, "%s%s", pen->height ? "  " : "", why_empty(browser));
    pen_end_line(pen);
}

static void write_help(struct pen *pen)
{
    for (size_t i = 0; i < ARRAY_SIZE(help) && pen->line + 1 < pen->height; i++) {
        pen_write(pen, ANSI_BOLD, "  %s", help[i][0]);
        pen_pad(pen, NULL, KEY_WIDTH);
        pen_write(pen, NULL, "%s", help[i][1]);
        pen_end_line(pen);
    }
}

static void write_footer(struct pen *pen, const struct browser *browser)
{
    const char *filter = browser->level.filter;
    if (browser->shows_help) {
        pen_write(pen, ANSI_DIM, "Any key goes back.");
        return;
    }
    if (browser->is_typing) {
        pen_write(pen, ANSI_BOLD, "/%s_", filter);
        write_whole(pen, ANSI_DIM, "  Enter keeps it", "  Esc clears it");
        return;
    }

    if (*filter)
        pen_write(pen, ANSI_YELLOW, "/%s  ", filter);
    write_whole(pen, ANSI_DIM, "? help", "  q quit");
    write_whole(pen, ANSI_DIM, "  Enter callers", browser->path.count ? "  ← back" : "");
    write_whole(pen, ANSI_DIM, "  w ", browser->since_start ? "window" : "since start");
    if (browser_history(browser)->events.count > 1)
        write_whole(pen, ANSI_DIM, "  e ", "event");
    write_whole(pen, ANSI_DIM, "  / ", "filter");
    write_whole(pen, ANSI_DIM, "  s ", "sort");
    write_whole(pen, ANSI_DIM, "  p ", browser->is_paused ? "resume" : "pause");
}

void page_screen(struct buffer *out, const struct page *page, struct browser *browser)
{
    struct pen pen = {
        .out = out, .width = page->width, .height = page->height, .color = page->color};
    write_title(&pen, page, browser);
    write_counts(&pen, browser);
    write_note(&pen, ANSI_YELLOW, "", page->message);
    write_note(&pen, ANSI_DIM, "output: ", page->output);
    if (browser->path.count)
        write_path(&pen, browser);
    if (browser->path.count || pen.height >= HEIGHT_FOR_NOTES)
        pen_end_line(&pen);

    /* The headings and the footer take a line each. */
    browser_scroll(browser, pen.height - MIN(pen.height, pen.line + 2));
    if (browser->shows_help)
        write_help(&pen);
    else
        write_rows(&pen, browser, browser->level.first_shown, browser->page_rows);

    while (pen.line + 1 < pen.height)
        pen_end_line(&pen);
    write_footer(&pen, browser);
    pen_end_line(&pen);
}

void page_table(struct buffer *out, const struct page *page, const struct browser *browser)
{
    struct pen pen = {.out = out, .width = page->width, .color = page->color};
    write_title(&pen, page, browser);
    write_counts(&pen, browser);
    write_rows(&pen, browser, 0, page->height ?: SIZE_MAX);
    pen_end_line(&pen);
}
