/*
 * starter HOW PROGRAM ARGUMENTS...: calls getppid() 3 times in before(), and starts the program.
 * If it is still there then, it calls getppid() 5 times in after().
 *   HOW      execve, execveat, fexecve, syscall, own (its own system call), thread, fork, vfork or
 * spawn failing  an execve that fails, and then a second's sleep unlink   loads the library PROGRAM
 * and deletes it; a child calls its counted() 7 times hidden   the same, but first it says "ready"
 * and reads a line
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void before(void)
{
    for (int i = 0; i < 3; i++)
        getppid();
    __asm__ volatile("");
}

__attribute__((noinline)) void after(void)
{
    for (int i = 0; i < 5; i++)
        getppid();
    __asm__ volatile("");
}

static void *execute(void *argument)
{
    char **command = argument;
    execve(*command, command, environ);
    _exit(127);
}

static void execute_without_library(char **command)
{
#if defined(__aarch64__)
    register long number __asm__("x8") = SYS_execve;
    register char *path __asm__("x0") = *command;
    register char **arguments __asm__("x1") = command;
    register char **environment __asm__("x2") = environ;
    __asm__ volatile("svc #0"
                     : "+r"(path)
                     : "r"(number), "r"(arguments), "r"(environment)
                     : "memory");
#else
    long number = SYS_execve;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(*command), "S"(command), "d"(environ)
                     : "rcx", "r11", "memory");
#endif
}

static void call_library(const char *path, int hides)
{
#ifndef STATIC
    void (*counted)(void) = dlsym(dlopen(path, RTLD_NOW), "counted");
    unlink(path);
    if (hides) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    if (!fork()) {
        for (int i = 0; i < 7; i++)
            counted();
        _exit(0);
    }
    wait(NULL);
#endif
    (void)path;
    (void)hides;
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    char **command = argv + 2;
    pid_t child = 0;
    pthread_t thread;
    (void)argc;
    free(strdup(how));
    before();

    if (!strcmp(how, "execve") || (!strcmp(how, "fork") && !(child = fork())) ||
        (!strcmp(how, "vfork") && !(child = vfork())))
        execute(command);
    if (!strcmp(how, "execveat"))
        execveat(open(*command, O_PATH), "", command, environ, AT_EMPTY_PATH);
    if (!strcmp(how, "fexecve"))
        fexecve(open(*command, O_PATH), command, environ);
    if (!strcmp(how, "syscall"))
        syscall(SYS_execve, *command, command, environ);
    if (!strcmp(how, "own"))
        execute_without_library(command);
    if (!strcmp(how, "thread") && !pthread_create(&thread, NULL, execute, command))
        pause();
    if (!strcmp(how, "spawn"))
        posix_spawn(&child, *command, NULL, NULL, command, environ);
    if (!strcmp(how, "failing") && syscall(SYS_execve, *command, 1, 1))
        sleep(1);
    if (!strcmp(how, "unlink") || !strcmp(how, "hidden"))
        call_library(*command, !strcmp(how, "hidden"));

    int status = 0;
    if (child)
        waitpid(child, &status, 0);
    after();
    return status != 0;
}
