/* The value of --metrics. */
#pragma once

#include "cli/options.h"

struct metrics_address {
    char *host;    /* the owner frees it */
    uint16_t port; /* 0 takes any free one */
};

/* Reads HOST:PORT, [IPv6]:PORT, :PORT or PORT into a struct metrics_address. */
option_parser metrics_address_parse;
