/* Gives libraries that are loaded at run time their uprobes before their constructors run. */
#pragma once

/* From here on, each library that the program loads waits for its probes. */
void loading_start(void);
