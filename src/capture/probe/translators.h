/*
 * Programs that run machine code by reading and translating it. They take a probe's breakpoint for
 * the code's own, and the program that they run dies of SIGTRAP.
 */
#pragma once

#include "process/mappings.h"

/* The name of the translator that the process has mapped, or NULL. */
const char *translator_among(const struct mappings *mappings);
