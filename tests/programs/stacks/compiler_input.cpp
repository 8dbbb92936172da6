// Work for a profiled compiler: a few tenths of a second of parsing and optimising templates.
#include <map>
#include <string>

std::map<std::string, int> count_words(const std::string *words, int count)
{
    std::map<std::string, int> counts;
    for (int index = 0; index < count; index++)
        counts[words[index]]++;
    return counts;
}
