/* A small file can stand for a huge call tree, since threads share stacks and frames have inlines.
 */
#pragma once

#include "export/view.h"

/* Refuses a view whose tree is out of all proportion, before any memory goes into it. */
MUST_USE struct error *extent_check(const struct view *view);
