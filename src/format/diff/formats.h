/* The output formats of a diff. */
#pragma once

#include "analysis/diff/diff.h"
#include "format/format.h"

typedef void diff_writer(struct sink *sink, const struct diff *diff,
                         const struct format_options *options);

diff_writer diff_write_table;
diff_writer diff_write_folded;
diff_writer diff_write_svg;
diff_writer diff_write_html;
diff_writer diff_write_json;
