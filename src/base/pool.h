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
/* If the job is still queued, starts an extra thread for it. `finish` runs as for any job. */
void pool_hurry(struct pool *pool, struct job *job);
/* A descriptor that is readable when pool_collect() has work; -1 on failure. The pool owns it. */
int pool_event_fd(struct pool *pool);
/* Calls `finish` for the jobs that have run, without waiting for others. */
void pool_collect(struct pool *pool);
/* Returns when every job has finished, those submitted meanwhile too. */
void pool_wait(struct pool *pool);
