#include "cli/top/run.h"

#include <errno.h>

#include "base/clock.h"
#include "cli/messages.h"
#include "cli/top/page.h"
#include "cli/top/screen.h"
#include "session/stop_signals.h"
#include "session/stream.h"

#define SCREEN_WINDOW_NS (5 * NS_PER_SECOND)
/* The screen does not stay empty for a whole interval. */
#define FIRST_SLICE_NS (250 * NS_PER_MS)

struct run {
    struct top_options *options;
    char *target;
    struct lifetime lifetime;
    struct stream *stream;
    struct live_history history;
    struct browser browser;
    struct screen screen;
    bool has_screen;
};

static void run_deinit(struct run *run)
{
    stream_free(run->stream);
    lifetime_deinit(&run->lifetime);
    screen_deinit(&run->screen);
    browser_deinit(&run->browser);
    live_history_deinit(&run->history);
    free(run->target);
}

static struct error *print_tables(struct run *run)
{
    struct page page = {.target = run->target,
                        .width = terminal_width(STDOUT_FILENO),
                        .height = run->options->max_rows,
                        .color = terminal_has_color(STDOUT_FILENO)};
    AUTO_BUFFER struct buffer text = {0};
    for (size_t event = 0; event < run->history.events.count; event++) {
        run->browser.event = event;
        browser_refresh(&run->browser);
        page_table(&text, &page, &run->browser);
    }
    return error_wrap(file_write_all(STDOUT_FILENO, text.data, text.size),
                      "cannot write standard output");
}

static struct error *take_slice(struct run *run, bool is_last)
{
    AUTO_PROFILE struct profile slice;
    profile_init(&slice);
    TRY(stream_take(run->stream, is_last, &slice, NULL));
    TRY(live_history_add(&run->history, &slice));
    if (!run->has_screen)
        return print_tables(run);

    if (!run->browser.is_paused)
        browser_refresh(&run->browser);
    run->screen.is_stale = true;
    return NULL;
}

static struct error *follow(struct run *run)
{
    uint64_t interval_ns = run->options->interval_ns;
    uint64_t duration_ns = run->options->record.settings.duration_ns;
    uint64_t now_ns = clock_now_ns();
    uint64_t end_ns = duration_ns ? now_ns + duration_ns : UINT64_MAX;
    uint64_t due_ns = now_ns + (run->has_screen ? MIN(interval_ns, FIRST_SLICE_NS) : interval_ns);
    int wake_fd = run->has_screen ? run->screen.wake_fd : run->lifetime.signal_fd;

    while (!run->has_screen || screen_step(&run->screen, &run->browser, run->target)) {
        bool ended;
        TRY(stream_step(run->stream, wake_fd, MIN(due_ns, end_ns), &ended));
        now_ns = clock_now_ns();
        if (stop_signals_take(run->lifetime.signal_fd, run->lifetime.launch.pid) || ended ||
            now_ns >= end_ns)
            break;
        if (now_ns < due_ns)
            continue;

        TRY(take_slice(run, false));
        due_ns += interval_ns;
        if (due_ns <= clock_now_ns())
            due_ns = clock_now_ns() + interval_ns;
    }
    return take_slice(run, true);
}

/* The screen goes with all that it showed, so a table of the whole run takes its place. */
static struct error *show(struct run *run)
{
    struct error *error = follow(run);
    stream_free(TAKE(run->stream));
    screen_close(&run->screen);
    if (!error && run->has_screen) {
        browser_reset(&run->browser);
        run->browser.since_start = true;
        error = print_tables(run);
    }

    /* A reader such as `head` has seen enough, or the terminal has gone. */
    if (error && (error->code == EPIPE || (run->has_screen && !isatty(STDOUT_FILENO))))
        error_free(TAKE(error));
    return error;
}

static struct error *start(struct run *run)
{
    struct session_settings *settings = &run->options->record.settings;
    TRY(run->has_screen ? screen_begin(&run->screen, &run->lifetime, settings)
                        : lifetime_begin(&run->lifetime, settings));
    TRY(stream_open(settings, &run->stream));
    return settings->command ? launch_release(&run->lifetime.launch) : NULL;
}

struct error *top_run(struct top_options *options, int *status)
{
    CLEANUP(run_deinit) struct run run = {.options = options, .lifetime.signal_fd = -1};
    run.target = session_settings_describe_target(&options->record.settings);
    run.has_screen = screen_open(&run.screen) && !options->is_plain;
    run.history.window_ns = options->window_ns ?: run.has_screen ? SCREEN_WINDOW_NS : 0;
    browser_init(&run.browser, &run.history);
    run.browser.since_start = options->since_start;

    TRY(start(&run));
    return lifetime_end(&run.lifetime, show(&run), status);
}
