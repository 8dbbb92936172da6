// Spends its time in two inlined functions: a member of a template, and one local to this file.
// The tests find the lines by the words in the comments.

#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#define ALWAYS_INLINE __attribute__((always_inline))

namespace shapes
{
template <typename Number> struct Mill {
    ALWAYS_INLINE static Number grind(Number turns)
    {
        for (Number i = 0; i < turns; i++) // grinds
            asm volatile("");
        return turns;
    }
};

namespace
{
ALWAYS_INLINE inline long turn(long turns)
{
    return Mill<long>::grind(turns) + 1; // calls grind
}
} // namespace

__attribute__((noinline)) long work(long turns)
{
    if (turns < 0)
        throw std::range_error(std::to_string(turns));
    return turn(turns) + 1; // calls turn
}
} // namespace shapes

// Gives the compiler much to inline, and cold parts to move away.
__attribute__((noinline)) std::size_t count_words(char **words)
{
    std::map<std::string, std::vector<long>> places;
    for (long i = 0; words[i]; i++)
        places[words[i]].push_back(i);
    for (auto &place : places)
        std::sort(place.second.begin(), place.second.end(), [](long a, long b) { return a > b; });
    return places.size();
}

int main(int, char **words)
{
    return shapes::work(400000000 * count_words(words)) == 0; // calls work
}
