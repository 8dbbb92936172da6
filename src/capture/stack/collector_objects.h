/* Enters modules into the profile, and tells the collector's listener of their files. */
#pragma once

#include "capture/stack/collector.h"

uint32_t collector_object_id(struct collector *collector, struct module *module);
/* For modules_trim(), with the collector as its context. */
void collector_forget_module(void *context, struct module *module);
