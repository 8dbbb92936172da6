/* The page's markup. Only its title is text from the profile; all the rest travels as base64. */
#pragma once

#include "export/html/columns.h"
#include "export/html/json.h"
#include "export/sink.h"

void html_write_document(struct sink *sink, const json_t *page, const struct html_columns *columns);
