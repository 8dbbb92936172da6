/* Borrows the terminal on standard output, and gives it back as it was, even after a crash. */
#pragma once

#include <termios.h>

#include "base/file.h"

struct terminal {
    int keys_fd;
    int signal_fd;     /* readable when terminal_follow_signals() has work */
    int last_words_fd; /* held messages, shown after a crash; not owned, or -1 */
    int stderr_fd;     /* the real stderr, restored after a crash; or -1 */
    bool is_taken;
    struct termios saved;
};

/* False if there is no terminal that can show a screen and give keys. */
bool terminal_open(struct terminal *terminal);
void terminal_deinit(struct terminal *terminal);

/* Call it before hotwick has threads, and after it has forked a command. */
MUST_USE struct error *terminal_watch_signals(struct terminal *terminal);
/*
 * Handles Ctrl-Z, and takes the terminal whenever hotwick is in its foreground. Returns whether
 * the screen must be drawn anew.
 */
bool terminal_follow_signals(struct terminal *terminal);

/* Appends what was typed, without waiting. False if the terminal has gone. */
bool terminal_read(const struct terminal *terminal, struct buffer *input);
void terminal_size(size_t *width, size_t *height);
void terminal_draw(const struct buffer *screen);
