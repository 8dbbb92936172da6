/* The page's markup. Only its title is text from the profile; all the rest travels as base64. */
#pragma once

#include "format/html/columns.h"
#include "format/html/json.h"
#include "format/sink.h"

void html_write_document(struct sink *sink, const json_t *page, const struct html_columns *columns);
