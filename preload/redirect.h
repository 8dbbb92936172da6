/* Catches the calls of an allocator that bypass the loader's usual order of search. */
#pragma once

/*
 * Makes the symbols of the wrapped allocators lead to the wrappers. A plugin with RTLD_DEEPBIND, or
 * dlsym() on a library's handle, finds those symbols and not this library's. Call it at start-up.
 */
void redirect_allocators(void);
