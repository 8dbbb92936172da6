#include <mimalloc.h>

int main(void)
{
    return !mi_strdup("unseen");
}
