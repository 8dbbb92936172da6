// Makes a static link take in operator new and delete.
int main(int argc, char **)
{
    int *volatile numbers = new int[argc];
    delete[] numbers;
}
