/* When a watch records, and how much of the past it adds. The command line fills this in. */
#pragma once

#include "profile/pressure.h"
#include "session/settings.h"

#define WATCH_NO_THRESHOLD (-1.0)

struct watch_settings {
    const struct session_settings *session;     /* of each burst */
    double thresholds[PRESSURE_RESOURCE_COUNT]; /* percent, or WATCH_NO_THRESHOLD */
    uint64_t before_ns;                         /* the length of the history; 0 for none */
    uint32_t before_frequency_hz;
};

/* Whose pressure is watched: "the machine" or "cgroup PATH". The caller frees it. */
static inline char *watch_settings_describe_scope(const struct watch_settings *settings)
{
    const char *cgroup = settings->session->target.cgroup;
    return cgroup ? xformat("cgroup %s", cgroup) : xstrdup("the machine");
}
