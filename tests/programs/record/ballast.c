/* Makes the program that it is linked into a large one. */
const char ballast[8 << 20] = "first ballast";
