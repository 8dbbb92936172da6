#include "cli/top/browser.h"

#include "cli/top/keys.h"

void browser_init(struct browser *browser, const struct live_history *history)
{
    *browser = (struct browser){.live = history};
    live_sum_init(&browser->sum);
}

void browser_deinit(struct browser *browser)
{
    live_history_deinit(&browser->frozen);
    vector_deinit(&browser->earlier);
    vector_deinit(&browser->path);
    intern_deinit(&browser->selected_names);
    live_sum_deinit(&browser->sum);
    vector_deinit(&browser->rows);
}

const struct live_history *browser_history(const struct browser *browser)
{
    return browser->is_paused ? &browser->frozen : browser->live;
}

const struct live_event *browser_event(const struct browser *browser)
{
    const struct live_history *history = browser_history(browser);
    return browser->event < history->events.count ? &history->events.items[browser->event] : NULL;
}

static size_t find_row(const live_rows *rows, const struct label *label)
{
    size_t index = 0;
    while (index < rows->count && !live_labels_equal(&rows->items[index].label, label))
        index++;
    return index;
}

static void filter_rows(live_rows *rows, const char *filter)
{
    size_t kept = 0;
    vector_for_each (row, rows) {
        if (strcasestr(row->label.text, filter) || strcasestr(row->label.module, filter))
            rows->items[kept++] = *row;
    }
    rows->count = kept;
}

static void list_rows(struct browser *browser)
{
    live_rows *rows = &browser->rows;
    const struct label *selected = &browser->level.selected;
    rows->count = 0;
    live_rows_list(rows, &browser->sum, browser->path.items, browser->path.count);
    filter_rows(rows, browser->level.filter);

    /* A selected function that has gone quiet keeps a row, so that the selection does not jump. */
    if (selected->text && find_row(rows, selected) == rows->count)
        vector_push(rows, (struct live_row){.label = *selected});
    live_rows_sort(rows, browser->order);
    browser->cursor = selected->text ? find_row(rows, selected) : 0;
}

void browser_refresh(struct browser *browser)
{
    live_sum_deinit(&browser->sum);
    live_sum_init(&browser->sum);
    const struct live_event *event = browser_event(browser);
    if (event)
        live_event_sum(event, browser->since_start, &browser->sum);
    list_rows(browser);
}

void browser_scroll(struct browser *browser, size_t page_rows)
{
    browser->page_rows = page_rows = MAX(page_rows, 1);
    size_t count = browser->rows.count;
    size_t first = MIN(browser->level.first_shown, count - MIN(count, page_rows));
    first = MIN(first, browser->cursor);
    browser->level.first_shown = MAX(first + page_rows, browser->cursor + 1) - page_rows;
}

static void pause_selection(struct browser *browser, bool is_paused)
{
    live_history_deinit(&browser->frozen);
    browser->is_paused = is_paused;
    if (is_paused)
        live_history_copy(&browser->frozen, browser->live);
}

static void leave_callers(struct browser *browser)
{
    browser->level = (struct browser_level){0};
    browser->earlier.count = browser->path.count = 0;
}

void browser_reset(struct browser *browser)
{
    leave_callers(browser);
    pause_selection(browser, false);
}

static const char *keep(struct browser *browser, const char *text)
{
    struct intern *names = &browser->selected_names;
    return intern_string(names, intern_add_string(names, text));
}

static void select_row(struct browser *browser, size_t index)
{
    if (!browser->rows.count)
        return;
    const struct label *label = &browser->rows.items[MIN(index, browser->rows.count - 1)].label;
    browser->level.selected = (struct label){label->kind, keep(browser, label->text),
                                             keep(browser, label->module), label->language};
}

static void enter_callers(struct browser *browser)
{
    select_row(browser, browser->cursor);
    const struct label *selected = &browser->level.selected;
    if (!selected->text || selected->kind == LABEL_THREAD ||
        !strcmp(selected->text, LABEL_RARE_CALLERS))
        return;
    vector_push(&browser->path, *selected);
    vector_push(&browser->earlier, browser->level);
    browser->level = (struct browser_level){0};
}

static void go_back(struct browser *browser)
{
    if (!browser->earlier.count)
        return;
    browser->level = browser->earlier.items[--browser->earlier.count];
    browser->path.count--;
}

static void type_filter(struct browser *browser, int key)
{
    char *filter = browser->level.filter;
    size_t length = strlen(filter);
    if (key == KEY_ENTER || key == KEY_ESCAPE)
        browser->is_typing = false;

    if (key == KEY_ESCAPE || key == KEY_ERASE_LINE)
        length = 0;
    else if (key == KEY_BACKSPACE)
        length = length ? text_boundary(filter, length - 1) : 0;
    else if (key >= ' ' && length + 1 < BROWSER_MAX_FILTER_BYTES)
        filter[length++] = (char)key;
    else
        return;
    filter[length] = '\0';
    browser->level.selected = (struct label){0};
}

static void navigate(struct browser *browser, int key)
{
    size_t cursor = browser->cursor;
    if (key == KEY_UP || key == 'k')
        select_row(browser, cursor - MIN(cursor, 1));
    else if (key == KEY_DOWN || key == 'j')
        select_row(browser, cursor + 1);
    else if (key == KEY_PAGE_UP)
        select_row(browser, cursor - MIN(cursor, browser->page_rows));
    else if (key == KEY_PAGE_DOWN)
        select_row(browser, cursor + browser->page_rows);
    else if (key == KEY_HOME || key == 'g')
        browser->level.selected = (struct label){0};
    else if (key == KEY_END || key == 'G')
        select_row(browser, SIZE_MAX);
    else if (key == KEY_ENTER || key == KEY_RIGHT || key == 'l')
        enter_callers(browser);
    else if (key == KEY_ESCAPE && *browser->level.filter)
        *browser->level.filter = '\0';
    else if (key == KEY_ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == 'h')
        go_back(browser);
    else if (key == 's')
        browser->order = (browser->order + 1) % LIVE_ORDER_COUNT;
    else if (key == '/')
        browser->is_typing = true;
    else if (key == '?')
        browser->shows_help = true;
}

/* Returns whether the key is one of those that choose other figures. */
static bool choose_figures(struct browser *browser, int key)
{
    size_t event_count = browser_history(browser)->events.count;
    if (key == 'w') {
        browser->since_start = !browser->since_start;
    } else if (key == 'p' || key == ' ') {
        pause_selection(browser, !browser->is_paused);
    } else if ((key == 'e' || key == KEY_TAB) && event_count > 1) {
        browser->event = (browser->event + 1) % event_count;
        leave_callers(browser);
    } else {
        return false;
    }
    return true;
}

bool browser_press(struct browser *browser, int key)
{
    if (browser->shows_help)
        browser->shows_help = false;
    else if (browser->is_typing && key < KEY_UP)
        type_filter(browser, key);
    else if (key == 'q' || key == 'Q')
        return false;
    else if (choose_figures(browser, key))
        browser_refresh(browser);
    else
        navigate(browser, key);
    list_rows(browser);
    return true;
}
