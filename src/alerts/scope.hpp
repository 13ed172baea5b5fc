// The keys that every alert's section has, and the jobs that they let through.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "accounting/fields.hpp"
#include "config/section.hpp"
#include "model/measured_job.hpp"

namespace sluice {

inline constexpr auto common_options = [] {
    using enum Option::Type;
    return std::to_array<Option>({
        {"cluster"},
        {"partitions", list},
        {"excluded_users", list},
        {"excluded_qos", list},
        {"excluded_partitions", list},
        {"min_run_time", number, "0"},
        {"nodelist", list},
        {"threads_per_core", count},
        {"include_running_jobs", flag, "false"},
        {"enabled", flag, "true"},
        {"email_file"},
        {"admin_emails", list, "", "user_emails_bcc"},
        {"report_emails", list},
        {"email_subject"},
        {"report_title"},
    });
}();

// Running, and without a summary of its own.
inline bool is_still_open(const Job& job) {
    return job.state.phase == Phase::running && !is_summary_text(job.admin_comment);
}

class Scope {
public:
    explicit Scope(const Section& section);

    // In the cluster, partitions and nodes, and not in an excluded QOS or partition.
    bool covers(const MeasuredJob& job) const { return covers_queue(job.record(), job.checks()) && covers_nodes(job); }
    // The part of that which follows from cluster, partition and QOS, and the rest.
    bool covers_queue(const Job& job, Checks checks = Checks{}) const;
    bool covers_nodes(const MeasuredJob& job) const;
    bool lists_nodes() const { return !nodes_.empty(); }
    // As telemetry names it.
    bool covers_node(std::string_view key) const;
    bool is_long_enough(const MeasuredJob& job) const {
        if (job.checks().is_traced()) [[unlikely]]
            trace_length(job);
        return static_cast<double>(job.counted_s()) >= min_run_s_;
    }
    bool admits_user(const MeasuredJob& job) const {
        return job.checks().that("its user is not in excluded_users", !excludes(job.record().user));
    }
    // Also not excluded, not too short, and not still running unless the section asks for such jobs.
    bool admits(const MeasuredJob& job) const {
        return is_long_enough(job) && admits_user(job) &&
               job.checks().that("it has ended, or include_running_jobs is set",
                                 includes_running_ || !is_still_open(job.record()));
    }
    bool excludes(std::string_view user) const { return !excluded_users_.empty() && excluded_users_.contains(user); }

    // The columns without which these keys cannot be applied.
    std::vector<Field> needed_fields() const;
    // Such as "on cluster della in partition gpu", or empty.
    std::string describe() const;

private:
    using Names = std::set<std::string, std::less<>>;

    void trace_length(const MeasuredJob& job) const;

    std::string cluster_;                  // empty: all
    std::vector<std::string> partitions_;  // empty: all
    Names excluded_partitions_;
    Names excluded_qos_;
    Names excluded_users_;
    Names nodes_;
    double min_run_s_;
    bool includes_running_;
};

}  // namespace sluice
