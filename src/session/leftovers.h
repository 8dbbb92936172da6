/* Finds the recording that a killed or failed run left beside its output. */
#pragma once

/* The path of the newest one, for the caller to free; or NULL. */
char *leftover_find(const char *output);
