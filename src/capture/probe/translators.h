/*
 * Programs that run machine code by reading and translating it. They take a probe's breakpoint for
 * the code's own, and the program that they run dies of SIGTRAP.
 */
#pragma once

#include "object/object.h"

/* The name of the translator that this file is, or NULL. */
const char *translator_of(const struct object *object);
