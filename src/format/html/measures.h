/* The page's measures: each says which runs of samples it adds up, and by which column. */
#pragma once

#include "format/html/samples.h"

json_t *html_measure(const struct selection *selection, const struct html_run *runs);
/* Adds every event and metric of the profile to the page's "measures", the selection's own first.
 */
void html_add_measures(json_t *page, const struct selection *selection,
                       const struct html_run *runs);
