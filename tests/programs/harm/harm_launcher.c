/* harm_launcher WAY PROGRAM: starts PROGRAM in one of the unusual ways that `ways` lists. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "harm.h"

enum {
    GUARD_BYTES = 1 << 16,
    VARIABLES = 6000,
    COMMAND_BYTES = 20000,
    VFORKS = 300,
};

/* The program's path, and its whole argument list. */
static char *program;
static char **arguments;

/* Returns the lowest address of a stack whose overflow is sure to fault. */
static char *guarded_stack(size_t size)
{
    char *guard = mmap(NULL, GUARD_BYTES + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED);
    CHECK(mprotect(guard + GUARD_BYTES, size, PROT_READ | PROT_WRITE) == 0);
    return guard + GUARD_BYTES;
}

static void execute_in_handler(int number)
{
    execl(program, program, NULL);
    _exit(number);
}

static void on_signal_stack(void)
{
    /* The kernel's signal frame takes its share, which is larger on some processors. */
    size_t size = sysconf(_SC_MINSIGSTKSZ) > 4096 ? sysconf(_SC_MINSIGSTKSZ) + 4096 : 8192;
    stack_t stack = {.ss_sp = guarded_stack(size), .ss_size = size};
    struct sigaction action = {.sa_handler = execute_in_handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    raise(SIGUSR1);
}

static void *run_command(void *command)
{
    CHECK(system(command) == 0);
    return NULL;
}

/* The smallest stack is 16 kB on x86-64. */
static void in_small_thread(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, run_command, program) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static int execute(void *environment)
{
    return execve(program, arguments, environment);
}

static void in_small_clone(void)
{
    char *top = guarded_stack(4096) + 4096;
    reap(clone(execute, top, CLONE_VM | CLONE_VFORK | SIGCHLD, environ));
}

static char **large_environment(void)
{
    static char *variables[VARIABLES + 1];
    for (int i = 0; i < VARIABLES; i++)
        CHECK(asprintf(&variables[i], "VARIABLE_%d=value", i) > 0);
    return variables;
}

static void execute_with_large_environment(void)
{
    CHECK(execute(large_environment()) == 0);
}

static void spawn_with_large_environment(void)
{
    pid_t child;
    CHECK(posix_spawn(&child, program, NULL, NULL, arguments, large_environment()) == 0);
    reap(child);
}

static void run_long_command(void)
{
    char *command;
    CHECK(asprintf(&command, "%*s", COMMAND_BYTES, program) > 0);
    run_command(command);
}

SITE void vfork_and_execute(char **environment)
{
    pid_t child = vfork();
    if (!child)
        _exit(execute(environment));
    reap(child);
}

static long count_mappings(void)
{
    FILE *maps = keep(fopen("/proc/self/maps", "r"));
    long count = 0;
    for (int character; (character = getc(maps)) != EOF;)
        count += character == '\n';
    fclose(maps);
    return count;
}

/* VmSize, in pages. */
static long count_pages(void)
{
    FILE *statm = keep(fopen("/proc/self/statm", "r"));
    long count;
    CHECK(fscanf(statm, "%ld", &count) == 1);
    fclose(statm);
    return count;
}

static void vfork_often(void)
{
    char **environment = large_environment();
    /* What is set up once, at the first call, is no leak. */
    vfork_and_execute(environment);
    long mappings = count_mappings(), pages = count_pages();
    for (int i = 0; i < VFORKS; i++)
        vfork_and_execute(environment);
    mappings = count_mappings() - mappings;
    pages = count_pages() - pages;
    printf("%ld more mappings, %ld more pages\n", mappings, pages);
}

static void vfork_in_vfork(void)
{
    pid_t child = vfork();
    if (!child) {
        vfork_and_execute(environ);
        _exit(0);
    }
    reap(child);
    say("the parent goes on");
}

static void spawn_path(const char *path, typeof(posix_spawn) *spawn_function)
{
    pid_t child;
    int error = spawn_function(&child, path, NULL, NULL, arguments, environ);
    if (error)
        say(strerrorname_np(error));
    else
        reap(child);
}

static void spawn(void)
{
    spawn_path(program, posix_spawn);
}

static void spawn_descriptor(void)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", open(program, O_RDONLY | O_CLOEXEC));
    spawn_path(path, posix_spawn);
}

#ifdef OLD_SPAWN
/* This version gives a file of unknown format to the shell. */
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.2.5");
#endif

static void execute_bad_pointer(void)
{
    CHECK(execve(guarded_stack(0) - GUARD_BYTES, arguments, environ) == -1);
    say(strerrorname_np(errno));
}

static const struct {
    const char *name;
    void (*run)(void);
} ways[] = {
    {"signal-stack", on_signal_stack},
    {"small-thread", in_small_thread},
    {"small-clone", in_small_clone},
    {"large-exec", execute_with_large_environment},
    {"large-spawn", spawn_with_large_environment},
    {"long-command", run_long_command},
    {"many-vforks", vfork_often},
    {"nested-vfork", vfork_in_vfork},
    {"spawn", spawn},
    {"spawn-descriptor", spawn_descriptor},
    {"bad-pointer", execute_bad_pointer},
};

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    program = argv[2];
    arguments = &argv[2];
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        if (!strcmp(argv[1], ways[i].name)) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
