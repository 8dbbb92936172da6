/*
 * The value of OTLP's profile.frame.type. Elastic's exporter and devfiler refuse a frame without
 * one, and devfiler also a value that it does not know, such as "rust". What has no value that all
 * accept is "native".
 */
#pragma once

#include "profile/profile.h"

/* For what stands in place of frames that are missing. */
#define OTLP_MARK_FRAME_TYPE "abort-marker"

const char *otlp_frame_type(const struct profile *profile, const struct profile_frame *frame);
/* For the JIT frames of a stack: that of the innermost runtime whose own code is in it. */
const char *otlp_jit_frame_type(const struct profile *profile, uint32_t stack);
