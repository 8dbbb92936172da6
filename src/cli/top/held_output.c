#include "cli/top/held_output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "cli/messages.h"

enum {
    PIPE_BYTES = 1 << 20,
    KEPT_BYTES = 1 << 20,
    MAX_LINE_BYTES = 1024,
};

struct error *held_output_open(struct held_output *output, int destination_fd)
{
    int ends[2];
    AUTO_CLOSE int destination = fcntl(destination_fd, F_DUPFD_CLOEXEC, 0);
    if (destination < 0 || pipe2(ends, O_CLOEXEC))
        return error_errno(errno, "cannot keep output off the screen");

    /* A large pipe spares the writer a wait while hotwick is busy. */
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *output = (struct held_output){.is_open = true,
                                   .read_fd = ends[0],
                                   .write_fd = ends[1],
                                   .heir_fd = -1,
                                   .destination_fd = file_take(&destination),
                                   .is_holding = isatty(destination_fd)};
    return NULL;
}

void held_output_deinit(struct held_output *output)
{
    if (!output->is_open)
        return;
    file_close(&output->read_fd);
    file_close(&output->write_fd);
    file_close(&output->destination_fd);
    file_close(&output->heir_fd);
    buffer_deinit(&output->held);
    buffer_deinit(&output->last_line);
    *output = (struct held_output){0};
}

static void note_last_line(struct held_output *output)
{
    const uint8_t *text = output->held.data;
    size_t end = output->held.size;
    while (end && isspace(text[end - 1]))
        end--;
    size_t start = end;
    while (start && end - start < MAX_LINE_BYTES && !strchr("\r\n", text[start - 1]))
        start--;
    if (start == end)
        return;
    output->last_line.size = 0;
    buffer_append(&output->last_line, text + start, end - start);
}

static void drop_oldest(struct held_output *output)
{
    struct buffer *held = &output->held;
    size_t cut = held->size - KEPT_BYTES;
    const uint8_t *newline = memchr(held->data + cut, '\n', MAX_LINE_BYTES);
    cut = newline ? (size_t)(newline + 1 - held->data) : cut;
    held->size -= cut;
    memmove(held->data, held->data + cut, held->size);
    output->dropped_bytes += cut;
}

static void pass_on(struct held_output *output)
{
    error_free(file_write_all(output->destination_fd, output->held.data, output->held.size));
    output->held.size = 0;
}

void held_output_collect(struct held_output *output)
{
    if (!output->is_open || output->read_fd < 0)
        return;
    ssize_t size = read(output->read_fd, buffer_reserve(&output->held, PIPE_BYTES), PIPE_BYTES);
    if (!size)
        file_close(&output->read_fd);
    if (size <= 0)
        return;

    output->held.size += size;
    note_last_line(output);
    if (!output->is_holding)
        pass_on(output);
    else if (output->held.size > (size_t)2 * KEPT_BYTES)
        drop_oldest(output);
}

const char *held_output_last_line(struct held_output *output)
{
    return output->last_line.size ? buffer_string(&output->last_line) : "";
}

void held_output_release(struct held_output *output)
{
    if (!output->is_open)
        return;
    held_output_collect(output);
    output->is_holding = false;
    pass_on(output);
    if (output->dropped_bytes)
        message_warning("the first %s of the command's output were not kept; "
                        "redirect it to a file to keep all",
                        text_size(output->dropped_bytes).text);
    output->dropped_bytes = 0;
}

static _Noreturn void inherit(struct held_output *output, int lifeline_fd)
{
    /* What the terminal sends is for the command, which may live through it. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    file_close(&output->write_fd);
    file_close(&output->heir_fd);

    char nothing;
    if (!read(lifeline_fd, &nothing, 1))
        fcntl(output->read_fd, F_SETFL, 0);
    output->is_holding = false;
    while (output->read_fd >= 0)
        held_output_collect(output);
    _exit(0);
}

struct error *held_output_appoint_heir(struct held_output *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_errno(errno, "cannot keep output off the screen");
    AUTO_CLOSE int lifeline_fd = ends[0];
    output->heir_fd = ends[1];

    output->heir = fork();
    if (!output->heir)
        inherit(output, lifeline_fd);
    return output->heir < 0 ? error_errno(errno, "cannot keep output off the screen") : NULL;
}

int held_output_hand_over(struct held_output *output)
{
    held_output_collect(output);
    int ended_fd = output->heir > 0 ? (int)syscall(SYS_pidfd_open, output->heir, 0) : -1;
    file_close(&output->heir_fd);
    return ended_fd;
}
