// generate-history JOBS [SEED] > history.psv
#include <cstdio>

#include "base/numbers.hpp"
#include "synthetic_history.hpp"

int main(int argc, char** argv) {
    using namespace sluice;
    const Maybe jobs = argc > 1 ? parse_digits(argv[1]) : std::nullopt;
    const Maybe seed = argc > 2 ? parse_digits(argv[2]) : 1;
    if (!jobs || !seed || argc > 3) {
        std::fputs("usage: generate-history JOBS [SEED] > history.psv\n", stderr);
        return 2;
    }
    SyntheticHistory history{static_cast<std::uint64_t>(*seed), *jobs};
    std::string text{SyntheticHistory::header};
    for (bool more = true; more; text.clear()) {
        more = history.append_next(text);
        if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) return 1;
    }
    return std::fflush(stdout) == 0 ? 0 : 1;
}
