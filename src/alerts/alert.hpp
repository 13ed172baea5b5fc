// An alert selects jobs, adds them to a fold, and judges the merged result. The engine does the merging and the
// sending, `report` the rendering and `actions` the mail, so an alert has code for none of those.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/fold.hpp"
#include "alerts/scope.hpp"
#include "config/section.hpp"
#include "model/finding.hpp"
#include "model/measured_job.hpp"

namespace sluice {

// What a verdict needs to know of the run.
struct Circumstances {
    std::int64_t days = 7;
    bool trust_multi_gpu_peaks = false;
};

class Alert {
public:
    explicit Alert(const Section& section) : section_{section}, scope_{section} {}
    virtual ~Alert() = default;

    const Shape& shape() const { return shape_; }
    const Scope& scope() const { return scope_; }

    // Sees each selected job that ran and that the scope covers, on whichever rank read it.
    virtual void add(const MeasuredJob& job, Fold& fold) const = 0;
    // Fills in the table, notes and letters, on rank 0.
    virtual void judge(const Groups& groups, const Circumstances& circumstances, Finding& finding) const = 0;

protected:
    const Section& section() const { return section_; }
    Sum declare_sum() { return {shape_.sums++}; }
    Distinct declare_distinct() { return {shape_.distincts++}; }
    Best declare_best() { return {shape_.bests++}; }

    // With the tags that all alerts define.
    Letter letter_to(const std::string& user, const std::string& partitions, const Table& table,
                     const Circumstances& circumstances) const;

private:
    Section section_;
    Scope scope_;
    Shape shape_;
};

// In front of each line of an email's table and of its commands.
inline const std::string letter_indent = "    ";

struct AlertKind {
    std::string flag;  // without the dashes
    std::string help;
    // Its name in machine-readable output, then any other text by which a key of the configuration is its section.
    std::vector<std::string> stems;
    std::string title;
    std::string subject;
    std::string log_folder;
    std::vector<Option> options;  // besides the common ones
    std::vector<std::string_view> keys_to_mail;
    std::unique_ptr<Alert> (*make)(const Section&);

    std::vector<Option> all_options() const;
};

// One section to be run, as it crosses ranks.
struct AlertOrder {
    std::string flag;
    Section section;

    const AlertKind& kind() const;
    // With everything but what `Alert::judge` fills in.
    Finding blank_finding() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(flag, section);
    }
};

// In the order in which they run.
const std::vector<AlertKind>& alert_kinds();

}  // namespace sluice
