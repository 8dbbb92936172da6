/* A library in two versions, whose function starts at one offset with different instructions. */
int compute(int number)
{
#ifdef SECOND_VERSION
    return number * 1000 + 7;
#else
    return number + 1;
#endif
}
