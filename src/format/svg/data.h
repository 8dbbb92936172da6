/* The tree as JSON inside the SVG, from which web/flame_graph.js draws it anew. */
#pragma once

#include "format/svg/picture.h"

void svg_data_write(struct svg_picture *picture);
