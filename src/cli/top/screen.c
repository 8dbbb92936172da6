#include "cli/top/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include "base/text.h"
#include "cli/messages.h"
#include "cli/top/keys.h"
#include "cli/top/page.h"

#define MESSAGE_PREFIX "hotwick: "

enum {
    STREAM_COUNT = 3,
    DRAIN_PATIENCE_MS = 200,
};

bool screen_open(struct screen *screen)
{
    *screen = (struct screen){.wake_fd = -1, .drain_fd = -1};
    return terminal_open(&screen->terminal);
}

void screen_close(struct screen *screen)
{
    terminal_deinit(&screen->terminal);
    if (screen->messages.is_open)
        dup2(screen->messages.destination_fd, STDERR_FILENO);
    held_output_release(&screen->messages);
    held_output_deinit(&screen->messages);

    held_output_release(&screen->command);
    if (screen->command.is_open)
        screen->drain_fd = held_output_hand_over(&screen->command);
    held_output_deinit(&screen->command);
    buffer_deinit(&screen->input);
    screen->input = (struct buffer){0};
    file_close(&screen->wake_fd);
}

void screen_deinit(struct screen *screen)
{
    screen_close(screen);
    if (screen->drain_fd >= 0)
        poll(&(struct pollfd){screen->drain_fd, POLLIN, 0}, 1, DRAIN_PATIENCE_MS);
    file_close(&screen->drain_fd);
}

static struct error *begin_command(struct screen *screen, struct lifetime *lifetime,
                                   struct session_settings *settings)
{
    TRY(held_output_open(&screen->command, STDOUT_FILENO));
    TRY(held_output_appoint_heir(&screen->command));
    AUTO_CLOSE int nothing_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing_fd < 0)
        return error_errno(errno, "cannot open /dev/null");

    int saved[STREAM_COUNT];
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
        if (saved[fd] >= 0)
            dup2(fd == STDIN_FILENO ? nothing_fd : screen->command.write_fd, fd);
    }
    struct error *error = lifetime_begin(lifetime, settings);
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        if (saved[fd] >= 0)
            dup2(saved[fd], fd);
        file_close(&saved[fd]);
    }
    file_close(&screen->command.write_fd);
    return error;
}

static void watch(struct screen *screen, int operation, int fd)
{
    epoll_ctl(screen->wake_fd, operation, fd, &(struct epoll_event){.events = EPOLLIN});
}

struct error *screen_begin(struct screen *screen, struct lifetime *lifetime,
                           struct session_settings *settings)
{
    TRY(settings->command ? begin_command(screen, lifetime, settings)
                          : lifetime_begin(lifetime, settings));
    screen->wake_fd = epoll_create1(EPOLL_CLOEXEC);
    if (screen->wake_fd < 0)
        return error_errno(errno, "cannot watch the terminal");
    TRY(terminal_watch_signals(&screen->terminal));

    /* The thread that writes messages also reads them, so it must never wait for room. */
    TRY(held_output_open(&screen->messages, STDERR_FILENO));
    fcntl(screen->messages.write_fd, F_SETFL, O_NONBLOCK);
    dup2(screen->messages.write_fd, STDERR_FILENO);
    screen->terminal.last_words_fd = screen->messages.read_fd;
    screen->terminal.stderr_fd = screen->messages.destination_fd;

    watch(screen, EPOLL_CTL_ADD, lifetime->signal_fd);
    watch(screen, EPOLL_CTL_ADD, screen->terminal.signal_fd);
    watch(screen, EPOLL_CTL_ADD, screen->messages.read_fd);
    if (screen->command.is_open)
        watch(screen, EPOLL_CTL_ADD, screen->command.read_fd);
    return NULL;
}

static void draw(struct screen *screen, struct browser *browser, const char *target)
{
    const char *message = held_output_last_line(&screen->messages);
    if (text_has_prefix(message, MESSAGE_PREFIX))
        message += strlen(MESSAGE_PREFIX);
    struct page page = {.target = target,
                        .message = message,
                        .output = held_output_last_line(&screen->command),
                        .color = terminal_has_color(STDOUT_FILENO)};
    terminal_size(&page.width, &page.height);

    AUTO_BUFFER struct buffer codes = {0};
    page_screen(&codes, &page, browser);
    terminal_draw(&codes);
    screen->is_stale = false;
}

bool screen_step(struct screen *screen, struct browser *browser, const char *target)
{
    struct terminal *terminal = &screen->terminal;
    screen->is_stale |= terminal_follow_signals(terminal);
    held_output_collect(&screen->messages);
    held_output_collect(&screen->command);

    /* In the background, what is typed is the shell's, and would wake hotwick without end. */
    if (screen->has_keys != terminal->is_taken)
        watch(screen, terminal->is_taken ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, terminal->keys_fd);
    screen->has_keys = terminal->is_taken;

    if (!terminal_read(terminal, &screen->input))
        return false;
    for (int key; (key = keys_take(&screen->input)); screen->is_stale = true) {
        if (!browser_press(browser, key))
            return false;
    }
    if (screen->is_stale && terminal->is_taken)
        draw(screen, browser, target);
    return true;
}
