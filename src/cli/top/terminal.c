#include "cli/top/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

/* The second screen, no cursor and no wrapping; and the way back. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[0m\033[?7h\033[?25h\033[?1049l"
/* Terminals that know these show a frame all at once. */
#define BEGIN_FRAME "\033[?2026h"
#define END_FRAME "\033[?2026l"

enum {
    DEFAULT_WIDTH = 80,
    DEFAULT_HEIGHT = 24,
    READ_BYTES = 256,
};

/* A signal handler has no other way to find it. */
static struct terminal *volatile taken_terminal;

static void put(const char *codes)
{
    for (size_t left = strlen(codes); left;) {
        ssize_t size = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, codes, left));
        if (size <= 0)
            return;
        codes += size;
        left -= size;
    }
}

static void give_back(struct terminal *terminal)
{
    if (!terminal->is_taken)
        return;
    terminal->is_taken = false;
    taken_terminal = NULL;
    put(END_FRAME LEAVE_SCREEN);
    tcsetattr(terminal->keys_fd, TCSANOW, &terminal->saved);
}

static void rescue(void)
{
    struct terminal *terminal = taken_terminal;
    if (!terminal)
        return;
    give_back(terminal);
    char words[READ_BYTES + 1];
    for (ssize_t size; (size = read(terminal->last_words_fd, words, READ_BYTES)) > 0;) {
        words[size] = '\0';
        put(words);
    }
    dup2(terminal->stderr_fd, STDERR_FILENO);
}

static void rescue_and_die(int number)
{
    rescue();
    raise(number);
}

bool terminal_open(struct terminal *terminal)
{
    *terminal =
        (struct terminal){.keys_fd = -1, .signal_fd = -1, .last_words_fd = -1, .stderr_fd = -1};
    const char *kind = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || (kind && !strcmp(kind, "dumb")))
        return false;
    /* A closed stream's number would go to one of the screen's descriptors. */
    if (fcntl(STDIN_FILENO, F_GETFD) < 0 || fcntl(STDERR_FILENO, F_GETFD) < 0)
        return false;
    terminal->keys_fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                             : open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return terminal->keys_fd >= 0;
}

static sigset_t watched_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGCONT);
    return signals;
}

void terminal_deinit(struct terminal *terminal)
{
    give_back(terminal);
    sigset_t signals = watched_signals();
    if (terminal->signal_fd >= 0)
        sigprocmask(SIG_UNBLOCK, &signals, NULL);
    file_close(&terminal->keys_fd);
    file_close(&terminal->signal_fd);
}

struct error *terminal_watch_signals(struct terminal *terminal)
{
    static const int fatal[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,    SIGABRT, SIGTRAP, SIGSYS,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU};
    for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
        struct sigaction earlier;
        struct sigaction action = {.sa_handler = rescue_and_die, .sa_flags = SA_RESETHAND};
        if (!sigaction(fatal[i], NULL, &earlier) && earlier.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    }
    at_quick_exit(rescue);

    sigset_t signals = watched_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    terminal->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return terminal->signal_fd < 0 ? error_errno(errno, "cannot watch for signals") : NULL;
}

static void take(struct terminal *terminal)
{
    if (!terminal->is_taken && tcgetattr(terminal->keys_fd, &terminal->saved))
        return;

    /* Ctrl-C and Ctrl-Z stay signals. Ctrl-S would block the thread that reads the samples. */
    struct termios raw = terminal->saved;
    raw.c_lflag &= ~(ICANON | ECHO | IEXTEN);
    raw.c_iflag &= ~IXON;
    raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
    terminal->is_taken = true;
    taken_terminal = terminal;
    tcsetattr(terminal->keys_fd, TCSANOW, &raw);
    put(ENTER_SCREEN);
}

static void suspend(struct terminal *terminal)
{
    give_back(terminal);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

bool terminal_follow_signals(struct terminal *terminal)
{
    bool any = false;
    bool was_stopped = false;
    struct signalfd_siginfo info;
    for (; read(terminal->signal_fd, &info, sizeof(info)) == sizeof(info); any = true) {
        if (info.ssi_signo == SIGTSTP)
            suspend(terminal);
        was_stopped |= info.ssi_signo == SIGCONT;
    }
    if (terminal->is_taken && !was_stopped)
        return any;

    /* After SIGSTOP, a shell has put in its own settings, and may have kept the terminal. */
    pid_t foreground = tcgetpgrp(terminal->keys_fd);
    if (foreground <= 0 || foreground == getpgrp()) {
        take(terminal);
    } else if (terminal->is_taken) {
        put(LEAVE_SCREEN);
        terminal->is_taken = false;
    }
    return terminal->is_taken;
}

bool terminal_read(const struct terminal *terminal, struct buffer *input)
{
    struct pollfd keys = {terminal->keys_fd, POLLIN, 0};
    if (!terminal->is_taken || poll(&keys, 1, 0) <= 0)
        return true;
    ssize_t size = read(keys.fd, buffer_reserve(input, READ_BYTES), READ_BYTES);
    input->size += MAX(size, 0);
    return !(keys.revents & (POLLHUP | POLLERR));
}

void terminal_size(size_t *width, size_t *height)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *width = size.ws_col ?: DEFAULT_WIDTH;
    *height = size.ws_row ?: DEFAULT_HEIGHT;
}

void terminal_draw(const struct buffer *screen)
{
    AUTO_BUFFER struct buffer frame = {0};
    buffer_text(&frame, BEGIN_FRAME);
    buffer_append(&frame, screen->data, screen->size);
    buffer_text(&frame, END_FRAME);
    put(buffer_string(&frame));
}
