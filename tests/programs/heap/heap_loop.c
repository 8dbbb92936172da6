/* heap_loop PAIRS: does nothing but allocate. */
#include "heap_site.h"

SITE void loop(int pairs)
{
    for (int i = 0; i < pairs; i++)
        free(keep(malloc(24)));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    loop(atoi(argv[1]));
    return 0;
}
