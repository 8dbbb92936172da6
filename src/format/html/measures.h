/* The page's measures: each says which runs of samples it adds up, and by which column. */
#pragma once

#include "format/html/samples.h"

json_t *html_measure(const struct view *view, const struct html_run *runs);
/* Adds every event and metric of the profile to the page's "measures", the view's own first. */
void html_add_measures(json_t *page, const struct view *view, const struct html_run *runs);
