// Rank 0's look at slurmdbd's archives and their tables of names. An archive has no index, so each is read through
// once, for the range of its jobs and times and for the ids that it uses.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "accounting/slurmdbd/archive_file.hpp"
#include "accounting/slurmdbd/archive_layout.hpp"
#include "accounting/slurmdbd/name_tables.hpp"
#include "base/zone.hpp"

namespace sluice {

class ArchiveSurvey {
public:
    enum class Role : std::uint8_t { none, jobs, companion };

    // `zone` is that of the times in the files' names.
    ArchiveSurvey(const Zone& zone, Tick tick) : zone_{zone}, tick_{std::move(tick)} {}

    // Judged by content. A companion holds no jobs: it is another kind of archive, or a table of names.
    Role take(const InputPath& input, const File& file);

    // One for each file of jobs, in the order in which they were taken.
    std::vector<ArchiveLayout> finish(std::vector<std::string>& warnings);

private:
    template <class Number>
    struct Span {
        Number least = std::numeric_limits<Number>::max();
        Number most = 0;

        void add(Number value) { *this = {std::min(least, value), std::max(most, value)}; }
        bool meets(const Span& other) const { return least <= other.most && other.least <= most; }
    };

    struct JobFile {
        std::string cluster;
        Span<std::uint64_t> indexes;
        Span<std::int64_t> times;
        std::vector<std::pair<std::uint32_t, std::uint32_t>> users;  // uid and association
        std::set<std::int64_t> qos;
        std::set<std::int64_t> tres;
    };

    struct StepFile {
        StepArchive archive;
        Span<std::uint64_t> indexes;
        bool is_named;  // its name gives its period
        bool is_full;
    };

    void survey_jobs(ArchiveFile& archive);
    void survey_steps(const InputPath& input, std::uint64_t size, ArchiveFile& archive);
    void widen_to_cuts(std::vector<StepFile>& files) const;
    void warn_of_unused(std::vector<std::string>& warnings) const;
    std::vector<StepArchive> steps_for(const JobFile& jobs);

    const Zone& zone_;
    Tick tick_;
    NameTables names_;
    std::vector<JobFile> jobs_;
    std::map<std::string, std::vector<StepFile>> steps_;  // by cluster
    std::vector<std::string> of_other_types_;
    std::string last_table_;
};

}  // namespace sluice
