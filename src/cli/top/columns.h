/* The headings and rows of the table. A narrow terminal loses the modules, then the amounts. */
#pragma once

#include "cli/top/browser.h"
#include "cli/top/pen.h"

/* Writes the headings and `count` rows from `first`. On a screen, the selection is marked. */
void columns_write(struct pen *pen, const struct browser *browser, size_t first, size_t count);
