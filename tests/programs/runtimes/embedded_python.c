/* Linked against a libpython, this is the `python` of a build made with --enable-shared. */

/* Declared here so that one source serves every version, without its headers. */
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
    return Py_BytesMain(argc, argv);
}
