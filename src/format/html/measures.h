/*
 * The page's measures. A measure is one metric of one event: the ranges of samples that it adds up,
 * and whether by count or by value.
 */
#pragma once

#include "format/html/samples.h"

json_t *html_measure(const struct selection *selection, const struct html_run *runs);
/* Adds each metric of each event to the page's "measures", the selection's own first. */
void html_add_measures(json_t *page, const struct selection *selection,
                       const struct html_run *runs);
