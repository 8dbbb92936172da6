#include "preload/board.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <time.h>

#include "preload/markers.h"
#include "preload/system_call.h"

enum {
    NS_PER_MS = 1000000,
    MAX_SILENT_BEATS = 9,
    MAX_SLEEPS = 10000 / PRELOAD_HEARTBEAT_MS,
    MAX_SLOT_TRIES = 16,
    MAX_PATH_BYTES = 48,
};

struct preload_board *board;

void board_map(long fd)
{
    if (fd < 0)
        return;
    long address =
        system_call(mmap, NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    system_call(close, fd);
    if (address > 0)
        board = (struct preload_board *)address;
}

void board_map_from_keeper(const char *library)
{
    char path[MAX_PATH_BYTES];
    size_t length = 0;
    for (; library[length] && length + 1 < sizeof(path); length++)
        path[length] = library[length];
    if (!length || path[length - 1] != '0' + PRELOAD_KEEPER_FD)
        return;
    path[length - 1]++;
    path[length] = '\0';

    board_map(system_call(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC));
    if (board)
        board->handovers--;
}

static uint32_t phase_of(uint32_t state)
{
    return state & PRELOAD_PHASE_MASK;
}

/* Slots are used in turn. One on which another thread still sleeps is passed over. */
static uint32_t take_ticket(void)
{
    uint32_t ticket = board->tickets++;
    for (int tries = 1; tries < MAX_SLOT_TRIES &&
                        phase_of(board->slots[ticket % PRELOAD_SLOTS].state) == PRELOAD_WORKING;
         tries++)
        ticket = board->tickets++;
    return ticket;
}

static void sleep_while_working(struct preload_slot *slot, uint32_t working)
{
    const struct timespec period = {.tv_nsec = (long)PRELOAD_HEARTBEAT_MS * NS_PER_MS};
    int silent_beats = 0;
    for (int i = 0; i < MAX_SLEEPS && silent_beats < MAX_SILENT_BEATS && slot->state == working;
         i++) {
        uint32_t beat = board->heartbeat;
        long result = system_call(futex, &slot->state, FUTEX_WAIT, working, &period);
        silent_beats = beat != board->heartbeat ? 0 : silent_beats + (result == -ETIMEDOUT);
        if (silent_beats == MAX_SILENT_BEATS)
            board->dead_heartbeat = beat;
    }
}

uint32_t board_ask(struct preload_slot *question)
{
    if (!board)
        return 0;

    uint32_t ticket = take_ticket();
    uint32_t asked = ticket << PRELOAD_TICKET_SHIFT;
    struct preload_slot *slot = &board->slots[ticket % PRELOAD_SLOTS];
    slot->question = question->question;
    slot->facts = question->facts;
    slot->program_fd = question->program_fd;
    for (size_t i = 0; i < PRELOAD_MAX_WRAPPED_FILES; i++)
        slot->wrapped[i] = question->wrapped[i];
    slot->state = asked;

    marker_question(ticket);
    sleep_while_working(slot, asked | PRELOAD_WORKING);

    /* hotwick must know if the thread has gone on without its answer. */
    uint32_t state = slot->state;
    while ((state == asked || state == (asked | PRELOAD_WORKING)) &&
           !atomic_compare_exchange_weak(&slot->state, &state, asked | PRELOAD_ABANDONED))
        continue;
    question->keeper_pid = slot->keeper_pid;
    uint32_t answer = state ^ asked;
    return answer >> PRELOAD_TICKET_SHIFT || phase_of(answer) != PRELOAD_ANSWERED ? 0 : answer;
}
