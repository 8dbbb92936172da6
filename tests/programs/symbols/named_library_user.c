/* Calls each function of named_library.c. */
void aliased(void);
void versioned(void);
void indirect(void);

int main(void)
{
    aliased();
    versioned();
    indirect();
    return 0;
}
