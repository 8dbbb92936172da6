/* The walkers' working memory. They share it, so nothing in it outlasts a call from the table. */
#pragma once

#include "bpf/runtime/cpython/state.h"

union runtime_state {
    struct cpython_walk cpython;
};
