// Functions inlined into one another, inside namespaces and classes, with a cold part.
void sink(int value);
[[gnu::cold]] void complain();

namespace outer
{
namespace
{
struct Counter {
    int total;

    template <int step> void add(int value)
    {
        if (value < 0)
            complain();
        sink(total += value * step);
    }
};
} // namespace

static inline int twice(int value)
{
    Counter counter{value};
    counter.add<1>(value);
    counter.add<2>(value - 1);
    return counter.total;
}

int run(int count)
{
    auto each = [](int value) { sink(twice(value)); };
    for (int i = 0; i < count; i++)
        each(i);
    return twice(count);
}
} // namespace outer
