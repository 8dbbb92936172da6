/*
 * Starts programs in every way that libc has, until its input ends, and prints a line for each
 * round. At almost any moment, some child is between its exec and the end of its start-up.
 */
#include "harm.h"

int main(void)
{
    do {
        pid_t children[4];
        for (int i = 0; i < 3; i++)
            children[i] = spawn_child();
        children[3] = fork();
        CHECK(children[3] >= 0);
        if (!children[3]) {
            execl("/bin/true", "true", NULL);
            _exit(1);
        }
        FILE *shell = keep(popen("exec /bin/true", "r"));
        CHECK(system("/bin/true") == 0);

        CHECK(pclose(shell) == 0);
        for (int i = 0; i < 4; i++)
            reap(children[i]);
        say("started");
    } while (!input_ends_within(0));
    return 0;
}
