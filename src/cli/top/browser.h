/* The state of `top`'s table (selection, order, filter), and how keys change it. It does no I/O. */
#pragma once

#include "analysis/live/history.h"
#include "analysis/live/rows.h"

enum {
    BROWSER_MAX_FILTER_BYTES = 128
};

/* The table of functions, or one step up among the callers. */
struct browser_level {
    struct label selected; /* without text, the selection rests on whichever row is first */
    size_t first_shown;
    char filter[BROWSER_MAX_FILTER_BYTES];
};

struct browser {
    const struct live_history *live;
    struct live_history frozen; /* while it is paused */
    size_t event;
    enum live_order order;
    bool since_start;
    bool is_paused;
    bool is_typing; /* a filter */
    bool shows_help;
    size_t page_rows;

    struct browser_level level;
    VECTOR(struct browser_level) earlier; /* the levels that led here */
    VECTOR(struct label) path;            /* what was selected in each of them */
    struct intern selected_names;

    struct live_sum sum;
    live_rows rows;
    size_t cursor;
};

void browser_init(struct browser *browser, const struct live_history *history);
void browser_deinit(struct browser *browser);

/* Call it when the history has changed. */
void browser_refresh(struct browser *browser);
/* Returns false for the key that quits. */
bool browser_press(struct browser *browser, int key);
/* Scrolls so that the selection is among `page_rows` rows. */
void browser_scroll(struct browser *browser, size_t page_rows);
/* Goes back to all functions, live and unfiltered. Refresh it afterwards. */
void browser_reset(struct browser *browser);

const struct live_history *browser_history(const struct browser *browser);
/* NULL before the first slice. */
const struct live_event *browser_event(const struct browser *browser);
