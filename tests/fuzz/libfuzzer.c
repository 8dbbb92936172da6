/*
 * fuzz-parser --parser=NAME --seconds=N [LIBFUZZER_OPTION...] FOLDER... or FILE...
 *
 * libFuzzer ignores what starts with "--". Its own limits go by the clock on the wall, which means
 * little on a busy machine, so those here go by CPU time.
 */
#include <signal.h>
#include <sys/time.h>

#include "base/clock.h"
#include "fuzz.h"

enum {
    MAX_SECONDS_PER_INPUT = 5
};

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libFuzzer passes no context. */
static fuzz_function *run;
static uint64_t end_ns;

static const char *option(int argc, char **argv, const char *start, const char *fallback)
{
    for (int i = 1; i < argc; i++) {
        if (!strncmp(argv[i], start, strlen(start)))
            return argv[i] + strlen(start);
    }
    return fallback;
}

static void on_slow_input(int number)
{
    (void)number;
    abort(); /* libFuzzer prints the stack, with this function's name, and keeps the input */
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    run = fuzz_start(option(*argc, *argv, "--parser=", ""));
    end_ns = strtoull(option(*argc, *argv, "--seconds=", "0"), NULL, 10) * NS_PER_SECOND;
    signal(SIGPROF, on_slow_input);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = MAX_SECONDS_PER_INPUT}, NULL);
    run((struct bytes){data, size});
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);

    if (end_ns && clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) >= end_ns)
        raise(SIGUSR1); /* libFuzzer then prints its totals and exits */
    return 0;
}
