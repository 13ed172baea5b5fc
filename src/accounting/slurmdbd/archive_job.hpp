// Turns the records of a slurmdbd archive into what sacct would show of them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "accounting/slurmdbd/archive_file.hpp"
#include "accounting/slurmdbd/archive_layout.hpp"
#include "model/job.hpp"
#include "model/tres.hpp"

namespace sluice {

class ArchiveDecoder {
public:
    // `layout` must outlive this.
    explicit ArchiveDecoder(const ArchiveLayout& layout);

    // All but the steps' figures. The job's text lasts until the next record. False if a figure is beyond the limits.
    bool read_job(const ArchiveFile& record, Job& job);
    // Of the last job. Such a TRES may be a GPU, or a slice of one.
    bool has_nameless_tres() const { return has_nameless_tres_; }

    StepUse use_of(const ArchiveFile& step) const;
    Maybe gpus_of(const ArchiveFile& step);

private:
    using Names = std::map<std::int64_t, std::string_view>;

    void read_id(const ArchiveFile& record, Job& job);
    // Leaves the list in `tres_text_`, as sacct spells it.
    std::optional<Allocation> read_tres(const ArchiveFile& record, ArchiveField field);

    Names users_;
    Names qos_;
    Names tres_;
    Maybe gpu_peak_id_;
    Maybe gpu_memory_id_;
    bool has_nameless_tres_ = false;
    std::string id_text_;
    std::string sluid_text_;
    std::string tres_text_;
    std::vector<std::pair<std::string_view, std::int64_t>> entries_;
};

}  // namespace sluice
