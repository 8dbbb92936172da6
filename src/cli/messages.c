#include "cli/messages.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/ansi.h"
#include "base/file.h"
#include "base/text.h"

#define ERASE_TO_END "\033[K"

enum {
    DEFAULT_WIDTH = 80
};

static bool takes_escape_codes(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && !strcmp(kind, "dumb"));
}

bool terminal_has_color(int fd)
{
    const char *no_color = getenv("NO_COLOR");
    return !(no_color && *no_color) && takes_escape_codes(fd);
}

unsigned terminal_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size))
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_WIDTH;
}

void terminal_text(struct buffer *out, const char *format, va_list arguments)
{
    AUTO_FREE char *text = xvformat(format, arguments);
    text_printable(out, text);
}

static bool shows_progress(void)
{
    if (!takes_escape_codes(STDERR_FILENO))
        return false;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

/* One write, so that a launched command's output cannot split the line. */
static void emit(const struct buffer *line)
{
    /* The results are still wanted when the messages have lost their reader. */
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);

    AUTO_ERROR struct error *error = file_write_all(STDERR_FILENO, line->data, line->size);
    if (error && error->code == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void say(const char *color, const char *prefix, const char *text)
{
    AUTO_BUFFER struct buffer line = {0};
    if (shows_progress())
        buffer_text(&line, ERASE_TO_END);
    if (terminal_has_color(STDERR_FILENO))
        buffer_format(&line, "%s%s" ANSI_PLAIN " ", color, prefix);
    else
        buffer_format(&line, "%s ", prefix);
    text_printable(&line, text);
    buffer_u8(&line, '\n');
    emit(&line);
}

void message_error(const struct error *error)
{
    say(ANSI_BOLD_RED, "hotwick:", error->message);
}

void message_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvformat(format, arguments);
    va_end(arguments);
    say(ANSI_BOLD_YELLOW, "hotwick: warning:", text);
}

void message_warnings(struct warnings *warnings)
{
    for (const char *text; (text = warnings_take(warnings));)
        message_warning("%s", text);
}

void message_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvformat(format, arguments);
    va_end(arguments);
    say(ANSI_BOLD, "hotwick:", text);
}

void message_progress(const char *format, ...)
{
    if (!shows_progress())
        return;

    AUTO_BUFFER struct buffer printable = {0};
    va_list arguments;
    va_start(arguments, format);
    terminal_text(&printable, format, arguments);
    va_end(arguments);

    /* The cursor goes back to the line's start, so whatever is written next covers the line. */
    bool color = terminal_has_color(STDERR_FILENO);
    AUTO_BUFFER struct buffer line = {0};
    buffer_text(&line, color ? "\r" ANSI_DIM : "\r");
    text_fit(&line, buffer_string(&printable), terminal_width(STDERR_FILENO) - 1);
    buffer_format(&line, "%s" ERASE_TO_END "\r", color ? ANSI_PLAIN : "");
    emit(&line);
}

void message_progress_end(void)
{
    if (shows_progress())
        error_free(file_write_all(STDERR_FILENO, ERASE_TO_END, strlen(ERASE_TO_END)));
}

/* Nothing can be allocated for text_printable(), so this blanks ASCII's control characters only. */
PRINTF_LIKE(1, 2) static void bare_note(const char *format, ...)
{
    char line[PIPE_BUF] = "hotwick: ";
    size_t size = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + size, sizeof(line) - size, format, arguments);
    va_end(arguments);

    for (; line[size]; size++)
        line[size] = iscntrl((uint8_t)line[size]) ? '?' : line[size];
    line[size++] = '\n';
    TEMP_FAILURE_RETRY(write(STDERR_FILENO, line, size));
}

const struct notices message_notices = {
    .error = message_error,
    .warning = message_warning,
    .note = message_note,
    .bare_note = bare_note,
    .progress = message_progress,
    .progress_end = message_progress_end,
};
