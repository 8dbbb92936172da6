/* Keeps a watch running under the pressure that it reports, as far as its rights allow. */
#pragma once

/* Call this after a command has been forked, and before there are threads. */
void stamina_raise_priority(void);
/* Sets memory aside for a burst, and locks what is in use. Call it after each preparation. */
void stamina_secure_memory(void);
