/* The full-screen mode of `top`: the terminal, its keys, and the output that is held meanwhile. */
#pragma once

#include "cli/top/browser.h"
#include "cli/top/held_output.h"
#include "cli/top/terminal.h"
#include "session/lifetime.h"

struct screen {
    struct terminal terminal;
    struct held_output messages; /* hotwick's own standard error */
    struct held_output command;
    struct buffer input;
    int wake_fd;
    int drain_fd;
    bool has_keys; /* `wake_fd` watches them */
    bool is_stale; /* it must be drawn */
};

/* False if there is no terminal for it. Call screen_deinit() either way. */
bool screen_open(struct screen *screen);
/* Gives the terminal back, and prints what was held. Closing twice does no harm. */
void screen_close(struct screen *screen);
/* Closes it, and waits briefly for the last output of a command that has ended. */
void screen_deinit(struct screen *screen);

/*
 * lifetime_begin(), with those of a command's streams that are terminals replaced. From now on,
 * `wake_fd` is readable when a stop signal has come, or screen_step() has work.
 */
MUST_USE struct error *screen_begin(struct screen *screen, struct lifetime *lifetime,
                                    struct session_settings *settings);
/* Takes keys and draws. Returns false when the user has left. */
bool screen_step(struct screen *screen, struct browser *browser, const char *target);
