/*
 * Worker threads. One thread owns a pool and makes all calls. A job's `run` happens on a worker,
 * and its `finish` later on the owner, inside pool_collect() or pool_wait(): results need no locks.
 * Threads start as jobs need them, and take no asynchronous signals.
 */
#pragma once

#include <stdbool.h>

/* Embed this as the first member of the job's own struct. */
struct job {
    void (*run)(struct job *job);
    void (*finish)(struct job *job); /* may be NULL; may free the job and submit others */
    struct job *next;
};

/* 0 threads means one for each CPU, up to a small limit. */
struct pool *pool_new(unsigned threads);
/* Waits for all jobs first. */
void pool_free(struct pool *pool);

void pool_submit(struct pool *pool, struct job *job);
/* Gives the job a thread of its own if it still waits for a worker. It finishes as any other. */
void pool_hurry(struct pool *pool, struct job *job);
/* A descriptor, the pool's own, that is readable when pool_collect() has work; -1 on failure. */
int pool_event_fd(struct pool *pool);
/* Finishes the jobs that have run, without waiting. */
void pool_collect(struct pool *pool);
/* Returns when every job has finished, those submitted meanwhile too. */
void pool_wait(struct pool *pool);
