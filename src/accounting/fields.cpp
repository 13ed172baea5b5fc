#include "accounting/fields.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/filter.hpp"

namespace sluice {
namespace {

// Slurm 17.11 to 26.05, in sacct's order, which decides what a shortened name means.
// clang-format off
constexpr auto sacct_fields = std::to_array<FieldSpec>({
    {"Account", Content::word, Field::account}, {"AdminComment", Content::text, Field::admin_comment},
    {"AllocCPUS", Content::count, Field::alloc_cpus}, {"AllocGRES", Content::words, Field::alloc_gres},
    {"AllocNodes", Content::count}, {"AllocTRES", Content::tres, Field::alloc_tres}, {"AssocID", Content::count},
    {"AveCPU"}, {"AveCPUFreq"}, {"AveDiskRead", Content::size}, {"AveDiskWrite", Content::size}, {"AvePages"},
    {"AveRSS", Content::size}, {"AveVMSize", Content::size}, {"BlockID"}, {"Cluster", Content::word, Field::cluster},
    {"Comment", Content::text}, {"Constraints", Content::text},
    {"ConsumedEnergy", Content::word, Field::consumed_energy},
    {"ConsumedEnergyRaw", Content::word, Field::consumed_energy_raw},
    {"Container", Content::text}, {"CPUTime", Content::duration, Field::cpu_time},
    {"CPUTimeRAW", Content::count, Field::cpu_time_raw},
    {"DBIndex", Content::count}, {"DerivedExitCode", Content::exit_code},
    {"Elapsed", Content::duration, Field::elapsed}, {"ElapsedRaw", Content::count, Field::elapsed_raw},
    {"Eligible", Content::time, Field::eligible}, {"End", Content::time, Field::end}, {"Exclusive"},
    {"ExitCode", Content::exit_code, Field::exit_code},
    {"Extra", Content::text}, {"FailedNode"}, {"Flags", Content::words},
    {"GID", Content::count}, {"Group"}, {"JobID", Content::job_id, Field::job_id},
    {"JobIDRaw", Content::job_id, Field::job_id_raw}, {"JobName", Content::text, Field::job_name}, {"Layout"},
    {"Licenses", Content::words}, {"MaxDiskRead", Content::size}, {"MaxDiskReadNode"}, {"MaxDiskReadTask"},
    {"MaxDiskWrite", Content::size}, {"MaxDiskWriteNode"}, {"MaxDiskWriteTask"}, {"MaxPages"}, {"MaxPagesNode"},
    {"MaxPagesTask"}, {"MaxRSS", Content::size, Field::max_rss}, {"MaxRSSNode"}, {"MaxRSSTask"},
    {"MaxVMSize", Content::size}, {"MaxVMSizeNode"}, {"MaxVMSizeTask"}, {"McsLabel"}, {"MinCPU"}, {"MinCPUNode"},
    {"MinCPUTask"}, {"NCPUS", Content::count, Field::ncpus}, {"NNodes", Content::count, Field::nnodes},
    {"NodeList", Content::hosts, Field::node_list}, {"NTasks", Content::count, Field::ntasks},
    {"OriginalSLUID", Content::word, Field::original_sluid},
    {"OverSubscribe"}, {"Partition", Content::words, Field::partition}, {"Planned"}, {"PlannedCPU"}, {"PlannedCPURAW"},
    {"Priority", Content::count}, {"QOS", Content::word, Field::qos}, {"QOSRAW", Content::count},
    {"QOSREQ", Content::words}, {"Reason"}, {"ReqCPUFreq"}, {"ReqCPUFreqGov"}, {"ReqCPUFreqMax"}, {"ReqCPUFreqMin"},
    {"ReqCPUS", Content::count, Field::req_cpus}, {"ReqGRES", Content::words},
    {"ReqMem", Content::size, Field::req_mem}, {"ReqNodes"},
    {"ReqReservation", Content::words}, {"ReqTRES", Content::tres}, {"Reservation"}, {"ReservationId"}, {"Reserved"},
    {"Restarts", Content::count}, {"ResvCPU"}, {"ResvCPURAW"}, {"SegmentSize"}, 
    {"SLUID", Content::word, Field::sluid},
    {"Start", Content::time, Field::start}, {"State", Content::state, Field::state}, {"StdErr", Content::text},
    {"StdIn", Content::text}, {"StdOut", Content::text}, {"Submit", Content::time, Field::submit},
    {"SubmitLine", Content::text}, {"Suspended", Content::duration, Field::suspended}, {"SystemComment", Content::text},
    {"SystemCPU", Content::duration, Field::system_cpu}, {"Timelimit", Content::limit, Field::time_limit},
    {"TimelimitRaw", Content::limit, Field::time_limit_raw}, {"TotalCPU", Content::duration, Field::total_cpu},
    {"TRESUsageInAve", Content::tres}, {"TRESUsageInMax", Content::tres}, {"TRESUsageInMaxNode", Content::tres},
    {"TRESUsageInMaxTask", Content::tres}, {"TRESUsageInMin", Content::tres}, {"TRESUsageInMinNode", Content::tres},
    {"TRESUsageInMinTask", Content::tres}, {"TRESUsageInTot", Content::tres, Field::tres_usage_in_tot},
    {"TRESUsageOutAve", Content::tres}, {"TRESUsageOutMax", Content::tres}, {"TRESUsageOutMaxNode", Content::tres},
    {"TRESUsageOutMaxTask", Content::tres}, {"TRESUsageOutMin", Content::tres}, {"TRESUsageOutMinNode", Content::tres},
    {"TRESUsageOutMinTask", Content::tres}, {"TRESUsageOutTot", Content::tres}, {"UID", Content::count},
    {"User", Content::word, Field::user}, {"UserCPU", Content::duration, Field::user_cpu}, {"WCKey"},
    {"WCKeyID", Content::count}, {"WorkDir", Content::text},
});
// clang-format on

// The punctuation that a value can hold, and so be cut at if it serves as the delimiter.
std::string_view punctuation_of(Content content) {
    switch (content) {
        case Content::job_id: return ",._-+%:[]";
        case Content::time: return ":-+ ";
        case Content::duration:
        case Content::limit: return ":-._";
        case Content::size: return ".";
        case Content::state: return " _";
        case Content::exit_code: return ":";
        case Content::tres: return ",=:/._-";
        case Content::hosts: return ",-_[] ";
        case Content::words: return ",";
        default: return "";
    }
}

const FieldSpec* find_by_prefix(std::string_view prefix) {
    const auto* found = std::find_if(sacct_fields.begin(), sacct_fields.end(), [&](const FieldSpec& spec) {
        return equal_ignoring_case(spec.name.substr(0, prefix.size()), prefix);
    });
    return found == sacct_fields.end() || prefix.empty() ? nullptr : found;
}

}  // namespace

const FieldSpec* find_field(std::string_view name) {
    static const auto by_name = [] {
        absl::flat_hash_map<std::string, const FieldSpec*> map;
        for (const FieldSpec& spec : sacct_fields) {
            map[folded(spec.name)] = &spec;
            map[std::string{spec.name}] = &spec;
        }
        return map;
    }();
    auto found = by_name.find(absl::string_view{name.data(), name.size()});
    if (found == by_name.end()) found = by_name.find(folded(name));
    return found == by_name.end() ? nullptr : found->second;
}

const FieldSpec* only_field_starting(std::string_view prefix) {
    const auto matches = [&](const FieldSpec& spec) {
        return equal_ignoring_case(spec.name.substr(0, prefix.size()), prefix);
    };
    return std::count_if(sacct_fields.begin(), sacct_fields.end(), matches) == 1 ? find_by_prefix(prefix) : nullptr;
}

bool can_hold(Content content, std::string_view delimiter) {
    return content == Content::text || (delimiter.size() == 1 && contains(punctuation_of(content), delimiter));
}

bool lacks_field_for(const Filter& filter, const FilterKey& key, FieldSet fields) {
    return !key.field.empty() && !(filter.*key.values).empty() && !fields.has(find_field(key.field)->field);
}

std::string_view name_of(Field field) {
    return std::find_if(sacct_fields.begin(), sacct_fields.end(),
                        [&](const FieldSpec& spec) { return spec.field == field; })
        ->name;
}

std::vector<std::string> resolve_fields(std::string_view list) {
    std::vector<std::string> names;
    for (const std::string& item : comma_list(list)) {
        const std::string typed = item.substr(0, item.find('%'));
        if (typed == "-") {
            names.push_back(typed);
            continue;
        }
        const FieldSpec* spec = find_field(typed);
        if (!spec) spec = find_by_prefix(typed);
        if (!spec) {
            std::vector<std::string> known;
            known.reserve(sacct_fields.size());
            for (const FieldSpec& each : sacct_fields) known.emplace_back(each.name);
            fail_usage("--fields: sacct has no field {}{}", excerpt(typed), suggestion(typed, known));
        }
        names.emplace_back(spec->name);
    }
    return names;
}

}  // namespace sluice
