// Functions whose demangled names differ from the source's. Each has its own number of calls.
#define KEEP __attribute__((noipa))
#define REPEAT(times, call)           \
    for (int i = 0; i < (times); i++) \
    call

static volatile int sink;

namespace till
{
template <typename T> struct Box {
};
struct __attribute__((abi_tag("v2"))) Label {
};

KEEP void add(const char *)
{
    sink = 1;
}
KEEP void add(char *)
{
    sink = 2;
}
KEEP void add(const Box<const int> &, int)
{
    sink = 3;
}
template <typename T> KEEP T twice(T value)
{
    return value + sink;
}

struct Drawer {
    KEEP int size()
    {
        return sink + 1;
    }
    KEEP int size() const
    {
        return sink + 2;
    }
    KEEP int count() const
    {
        return sink + 3;
    }
    KEEP Label label()
    {
        sink = 4;
        return {};
    }
};
} // namespace till

int main()
{
    char name[] = "tea";
    till::Drawer drawer;
    const till::Drawer &locked = drawer;
    REPEAT(1, till::add("tea"));
    REPEAT(2, till::add(name));
    REPEAT(4, till::add(till::Box<const int>(), 0));
    REPEAT(8, drawer.size());
    REPEAT(16, locked.size());
    REPEAT(32, drawer.count());
    REPEAT(64, drawer.label());
    REPEAT(128, till::twice(1));
    REPEAT(256, till::twice(1L));
}
