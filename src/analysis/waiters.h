/* The events whose samples are spans of time that begin at the sample's: offcpu and wall. */
#pragma once

#include "analysis/selection.h"

/* Whether the selection's event is one of them. */
bool waiters_apply(const struct selection *selection);
/* Divides each sample that crosses the filter's --from or --to. Make selections only afterwards. */
void waiters_split(struct profile *profile, const struct filter *filter);
