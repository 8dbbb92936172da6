/* hotwick doctor: tries each thing that recording needs, on hotwick itself. */
#include <stdio.h>
#include <sys/utsname.h>

#include "base/ansi.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/kernel/self_test.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/options.h"

static struct error *check_kernel_names(void)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return error_new("/proc/kallsyms cannot be read; the kernel needs CONFIG_KALLSYMS");

    /* Some kernels list per-CPU offsets first, which are 0 for anyone. */
    char line[1024];
    bool found = false;
    while (!found && fgets(line, sizeof(line), symbols))
        found = strstr(line, " T ");
    fclose(symbols);
    if (found && strtoull(line, NULL, 16))
        return NULL;
    return error_new("/proc/kallsyms hides addresses; %s",
                     geteuid() ? "run with sudo" : "run: sudo sysctl kernel.kptr_restrict=1");
}

struct check {
    const char *name;
    const char *gives;
    struct error *(*run)(void);
    bool is_needed;
};

static const struct check checks[] = {
    {"perf engine", "your own processes, with stacks up to 64 kB", self_test_perf_engine, true},
    {"BPF engine", "stacks unwound in the kernel, at the lowest cost", self_test_bpf_engine, false},
    {"kernel frames", "time in the kernel, and -K", self_test_kernel_frames, false},
    {"kernel names", "from /proc/kallsyms", check_kernel_names, false},
    {"whole machine", "-a, and other users' processes", self_test_whole_machine, false},
};

static bool run_check(const struct check *check, bool color)
{
    AUTO_ERROR struct error *error = check->run();
    AUTO_BUFFER struct buffer text = {0};
    text_printable(&text, error ? error->message : check->gives);

    const char *verdict = error ? "no " : "yes";
    if (color)
        printf("  %s%s" ANSI_PLAIN, error ? ANSI_RED : ANSI_GREEN, verdict);
    else
        printf("  %s", verdict);
    printf("  %-15s %s\n", check->name, buffer_string(&text));
    return !error;
}

struct error *command_doctor(int argc, char **argv, int *status)
{
    struct command_line line = {
        .usage = "",
        .about = "Checks what works on this machine for this user, and says how to fix the rest.\n"
                 "The exit status is 1 if nothing can be recorded at all.",
    };
    TRY(options_parse(&line, argc, argv));
    if (line.helped)
        return NULL;
    if (line.operand_count)
        return error_usage("doctor takes no arguments, but got '%s'", line.operands[0]);

    struct utsname system = {0};
    uname(&system);
    printf("hotwick %s on Linux %s (%s), as uid %u\n\n", HOTWICK_VERSION, system.release,
           system.machine, geteuid());
    for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
        if (!run_check(&checks[i], terminal_has_color(STDOUT_FILENO)) && checks[i].is_needed)
            *status = STATUS_FAILURE;
    }
    return NULL;
}
