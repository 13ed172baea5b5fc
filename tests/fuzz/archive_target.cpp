// slurmdbd's archives with their tables of names. The input is several files, with a line of four = between them.
#include <deque>

#include "accounting/forms.hpp"
#include "accounting/slurmdbd/archive_survey.hpp"
#include "fuzz/judging.hpp"
#include "fuzz/target.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    const Zone utc;
    std::vector<std::string_view> pieces;
    split(bytes, "\n====\n", pieces);
    pieces.resize(std::min<std::size_t>(pieces.size(), 6));
    std::deque<MemoryFile> files;
    std::vector<File> of_jobs;
    ArchiveSurvey survey{utc, ignore_tick};
    for (const std::string_view piece : pieces) {
        const InputPath input = files.emplace_back(piece).input();
        if (survey.take(input, input.open()) == ArchiveSurvey::Role::jobs) of_jobs.push_back(input.open());
    }
    std::vector<std::string> warnings;
    auto file = of_jobs.begin();
    Judge judge;
    for (ArchiveLayout& archive : survey.finish(warnings)) {
        Layout layout = find_layout(*file, {}).value();
        layout.slurmdbd = std::move(archive);
        scan_jobs({*file++, layout, utc}, {}, ignore_tick, std::ref(judge));
    }
}

}  // namespace sluice
