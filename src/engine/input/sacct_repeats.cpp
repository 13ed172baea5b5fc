#include "engine/input/sacct_repeats.hpp"

#include <algorithm>
#include <tuple>

namespace sluice {

void SacctRepeats::mark_in(AccountingInputs& inputs) {
    // By attempt, with the latest answer first.
    std::sort(records_.begin(), records_.end(),
              [](const Record& a, const Record& b) { return std::tie(a.run, b.answer) < std::tie(b.run, a.answer); });
    inputs.may_repeat_runs = false;
    const Record* latest = nullptr;
    for (const Record& record : records_) {
        if (!latest || latest->run != record.run) {
            latest = &record;
        } else if (record.answer < latest->answer) {
            inputs.superseded_offsets.push_back(record.offset);
        } else {
            inputs.may_repeat_runs = true;
        }
    }
    std::sort(inputs.superseded_offsets.begin(), inputs.superseded_offsets.end());
}

}  // namespace sluice
