// repeat-history FILE TIMES > history.psv
// A long history from a short one in the layout of generate-history. Each copy has job ids of its own and comes 90 days
// after the last. The users stay the same.
#include <fcntl.h>
#include <fmt/format.h>

#include <cstdio>

#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/zone.hpp"

int main(int argc, char** argv) {
    using namespace sluice;
    constexpr int first_time_column = 11;
    const Maybe times = argc == 3 ? parse_digits(argv[2]) : std::nullopt;
    if (!times) {
        std::fputs("usage: repeat-history FILE TIMES > history.psv\n", stderr);
        return 2;
    }
    const File file = File::open(argv[1], O_RDONLY);
    const std::string whole = file.first_bytes(file.size());
    std::string_view jobs = whole;
    std::string text = fmt::format("{}\n", take_line(jobs));
    for (std::int64_t copy = 0; copy < *times; ++copy) {
        for (std::string_view rest = jobs; !rest.empty();) {
            std::string_view line = take_line(rest);
            text += fmt::format_int{take_digits(line).value_or(0) + copy * 10'000'000}.c_str();
            std::size_t names_end = 0;
            for (int column = 0; column < first_time_column; ++column) names_end = line.find('|', names_end) + 1;
            text += line.substr(0, names_end);
            line.remove_prefix(names_end);
            for (int column = 0; column < 4; ++column) {
                if (const Maybe time = take_digits(line)) text += fmt::format_int{*time + copy * 90 * day_s}.c_str();
                text.append(take_until(line, '|')).push_back('|');
            }
            text.append(line).push_back('\n');
            if (text.size() < 1 << 16 && !rest.empty()) continue;
            if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) return 1;
            text.clear();
        }
    }
    return std::fflush(stdout) == 0 ? 0 : 1;
}
