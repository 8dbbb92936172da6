#pragma once

#include "base/cursor.h"

/* The name of the function that a compiler's clone came from: "parse.isra.0.cold" gives "parse". */
struct bytes symbol_name_uncloned(struct bytes name);
