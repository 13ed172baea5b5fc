// A whole dump in any form that is text, from the recognition of its form and header on.
#include "fuzz/scanning.hpp"
#include "fuzz/target.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    const MemoryFile memory{bytes};
    const File file = memory.input().open();
    const auto layout = find_layout(file, {});
    if (!layout || layout->form == "slurmdbd") return;
    if (const Maybe jobs = judge_dump(file, *layout))
        require_same_in_halves(file, *layout, bytes.size() / 2 + 1, *jobs);
}

}  // namespace sluice
