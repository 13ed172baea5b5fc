// The accounting input cut into units of work: byte ranges of files that have them, other files whole, and segments.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <memory>
#include <set>
#include "accounting/inventory_text.hpp"
#include "accounting/layout.hpp"
#include "accounting/scan.hpp"
#include "base/error.hpp"
#include "base/input_path.hpp"
#include "engine/input/accounting_inputs.hpp"
#include "engine/request.hpp"

namespace sluice {

// About what a compressed byte costs, in plain ones.
constexpr std::uint64_t compressed_weight = 4;

struct AccountingFile {
    InputPath input;
    std::uint64_t size = 0;
    Layout layout;
    std::optional<Segment> segment = {};                 // of a store
    std::vector<std::uint64_t> superseded_offsets = {};  // of records that no read visits, in order

    template <class Archive>
    void serialize(Archive& archive) {
        archive(input, size, layout, segment, superseded_offsets);
    }
};

struct Unit {
    std::uint32_t file = 0;
    ByteRange range;
    std::uint64_t weight = 0;  // about its cost, in bytes of plain text
    std::uint32_t host_index = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(file, range, weight, host_index);
    }
};

// The columns that tell one run from another. They are chosen for all files together, so that dumps with
// different columns agree on what is the same run.
struct IdentityRule {
    bool by_raw_id = false;  // else JobID
    bool by_submit = false;  // else Start

    std::int64_t time_of(const Job& job) const { return (by_submit ? job.submit : job.start).value_or(0); }

    bool operator==(const IdentityRule&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(by_raw_id, by_submit);
    }
};

struct WorkPlan {
    std::vector<AccountingFile> files;
    std::vector<Unit> units;  // in the order of the input
    IdentityRule identity;
    std::string unnamed_cluster;        // the cluster of files without that column
    bool may_repeat_runs = true;        // a settled store does not, nor as a rule does sacct
    bool is_on_threads = false;         // the hosts are one process, and so all can open a private file
    Maybe fetched_at;                   // when sacct gave these files, if it did in this run
    std::vector<std::string> warnings;  // these and the next stay on rank 0
    std::vector<std::pair<InputPath, InventoryText>> inventory_files;  // the saved output of sinfo and sacctmgr

    // The first file that lacks the column, or null.
    const AccountingFile* file_without(Field field) const;
    std::uint64_t total_bytes() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(files, units, identity, unnamed_cluster, may_repeat_runs, is_on_threads, fetched_at);
    }
};

// The names of the dumps that must be surveyed, because their start does not show their layout.
using DumpNames = std::set<std::string>;

// Ends a read that has found such dumps. Whoever made the plan makes it again with them, and starts over.
class RefutedLayouts : public Error {
public:
    explicit RefutedLayouts(DumpNames names)
        : Error{ExitStatus::failed, *names.begin() + " changed while it was read; run again when it is complete"},
          names_{std::make_shared<DumpNames>(std::move(names))} {}
    const DumpNames& names() const { return *names_; }

private:
    std::shared_ptr<const DumpNames> names_;  // so that copying the exception cannot throw
};

// An Error if an input is unreadable, or lacks a column that the selection needs.
// Of a settled store alone, the segments outside the window get no unit.
WorkPlan plan_work(const Request& request, const AccountingInputs& inputs, std::size_t hosts, const Tick& tick,
                   const DumpNames& to_survey = {});

WorkPlan plan_segments(const std::string& folder, const std::vector<Segment>& segments, IdentityRule identity,
                       std::size_t hosts);
IdentityRule identity_among(const std::vector<Segment>& segments);

// `owned` has what each unit's reader took to be its part. An Error unless these meet exactly.
void check_units_meet(const WorkPlan& plan, const std::map<std::uint32_t, ByteRange>& owned);

}  // namespace sluice
