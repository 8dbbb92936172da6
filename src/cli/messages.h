/*
 * All that hotwick says on standard error. Each message is one line, made safe for a terminal, so
 * it may hold any name; it takes the place of a progress line that is showing. Colour and progress
 * appear only on a terminal.
 */
#pragma once

#include "base/buffer.h"
#include "base/warnings.h"
#include "session/notices.h"

/* "hotwick: MESSAGE". The caller keeps the error. */
void message_error(const struct error *error);
/* "hotwick: warning: …" */
void message_warning(const char *format, ...) PRINTF_LIKE(1, 2);
/* Prints the warnings that have not been taken yet. */
void message_warnings(struct warnings *warnings);
/* "hotwick: …" */
void message_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Draws the progress line anew, if hotwick is in the terminal's foreground. */
void message_progress(const char *format, ...) PRINTF_LIKE(1, 2);
void message_progress_end(void);

/* The functions above, for a session to call. */
extern const struct notices message_notices;

/* Whether `fd` is a terminal that takes colour, and NO_COLOR allows it. */
bool terminal_has_color(int fd);
/* Appends formatted text that no terminal acts on. */
void terminal_text(struct buffer *out, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* 0 if `fd` is no terminal. */
unsigned terminal_width(int fd);
