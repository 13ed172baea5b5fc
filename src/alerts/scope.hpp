// The keys that every alert's section has, and the jobs that they let through.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "accounting/fields.hpp"
#include "config/section.hpp"
#include "query/test.hpp"

namespace sluice {

inline constexpr auto common_options = [] {
    using enum Option::Type;
    return std::to_array<Option>({
        {"cluster", list},
        {"partitions", list},
        {"excluded_users", list},
        {"excluded_qos", list},
        {"excluded_partitions", list},
        {"min_run_time", number, "0"},
        {"nodelist", list},
        // A filter without a value is refused, since it would let every job through.
        {"user", texts, "", "users"},
        {"account", texts, "", "accounts"},
        {"qos", texts},
        {"state", texts, "", "states"},
        {"gpu_model", texts, "", "gpu-model"},
        {"name", texts},
        {"jobs", texts},
        {"where", texts},
        {"threads_per_core", count},
        {"trust_node_shape", flag},
        {"include_running_jobs", flag, "false"},
        {"enabled", flag, "true"},
        {"email_file"},
        {"admin_emails", list, "", "user_emails_bcc"},
        {"report_emails", list},
        {"email_subject"},
        {"report_title"},
    });
}();

class Scope {
public:
    explicit Scope(const Section& section);

    // In the cluster, partitions and nodes, and not in an excluded QOS or partition.
    std::vector<Test> place_tests() const;
    Test length_test(const Expr& counted_s) const;
    Test user_test() const;
    Test ending_test() const;

    // Applies the rules of `place_tests` to a single record, before its summary or telemetry is fetched.
    bool covers(const Job& job) const;
    // As telemetry names it.
    bool covers_node(std::string_view key) const;
    bool excludes(std::string_view user) const { return !excluded_users_.empty() && excluded_users_.contains(user); }

    // The columns without which these keys cannot be applied.
    std::vector<Field> needed_fields() const;
    // Such as "on cluster della in partition gpu", or empty.
    std::string describe() const;

private:
    using Names = std::set<std::string, std::less<>>;

    // One of a job's names must be among `names`, or must not be.
    struct NameRule {
        Col column;
        std::string_view Job::*member;
        Field field;  // that the input must have, unless it is `unused`
        Names names;
        bool excludes;
        const char* passed;  // the words of `sluice explain`
        const char* failed;
        Reach reach = Reach::place;
    };

    std::string cluster_;                  // empty: all
    std::vector<std::string> partitions_;  // empty: all
    std::vector<NameRule> rules_;
    Names excluded_users_;
    Names nodes_;
    double min_run_s_;
    bool includes_running_;
};

}  // namespace sluice
