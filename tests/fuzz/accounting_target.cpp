// Every form of accounting that is text. Where ranks can share the file, two of them must find the jobs that one does.
#include "accounting/dump_survey.hpp"
#include "accounting/forms.hpp"
#include "fuzz/judging.hpp"
#include "fuzz/target.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    static const Zone zone = Zone::named("America/New_York");
    const MemoryFile memory{bytes};
    const File file = memory.input().open();
    const auto layout = find_layout(file, {});
    if (!layout || layout->form == "slurmdbd") return;
    Judge judge;
    const auto scan = [&](ByteRange range) {
        return scan_jobs({file, *layout, zone}, range, ignore_tick, std::ref(judge));
    };
    const ScanResult whole = scan({});
    if (whole.refutes(*layout)) {
        for (const DumpPart& part : survey_dump(file, *layout, {}, ignore_tick))
            require(!scan_jobs({file, part.layout, zone}, {}, ignore_tick, std::ref(judge)).refutes(part.layout));
        return;
    }
    if (!has_ranges(file, *layout)) return;
    const ScanResult first = scan({0, bytes.size() / 2 + 1});
    const ScanResult second = scan({bytes.size() / 2 + 1, end_of_file});
    require(first.owned.end == second.owned.begin && first.jobs + second.jobs == whole.jobs);
}

}  // namespace sluice
