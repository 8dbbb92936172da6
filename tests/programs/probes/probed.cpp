// Overloads and a template, called 1,000, 200 and 34 times.
#define KEEP __attribute__((noipa))

static volatile int sink;

namespace shop
{
KEEP void sell(char *)
{
    sink = 1;
}
KEEP void sell(const char *)
{
    sink = 2;
}
template <typename T> KEEP T weigh(T value)
{
    return value + sink;
}
} // namespace shop

int main()
{
    char name[] = "tea";
    for (int i = 0; i < 1000; i++)
        shop::sell(name);
    for (int i = 0; i < 200; i++)
        shop::sell("tea");
    for (int i = 0; i < 34; i++)
        shop::weigh(i);
}
