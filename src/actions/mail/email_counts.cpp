#include "actions/mail/email_counts.hpp"

#include <algorithm>
#include <map>

#include "actions/mail/violation_log.hpp"
#include "base/error.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

struct History {
    Maybe count = 0;  // unknown if the log is unreadable
    std::string age;  // "(3)"
};

}  // namespace

std::vector<std::string> fill_email_counts(Finding& finding, const std::string& root, const Zone& zone,
                                           std::int64_t now) {
    std::vector<std::string> problems;
    Table& table = finding.table;
    if (table.place_of("emails") == table.columns.size()) return problems;

    std::map<std::string, History> histories;
    std::size_t age_width = 0;
    for (const auto& row : table.rows) {
        const std::string user = text_of(row[table.place_of("user")]);
        const auto [entry, is_new] = histories.try_emplace(user);
        if (!is_new || root.empty() || !is_safe_user_name(user)) continue;
        try {
            const std::set<std::int64_t> times = ViolationLog{root, finding, user, zone}.times_sent();
            if (times.empty()) continue;
            entry->second = {std::ssize(times), fmt::format("({})", round_even(ratio(now - *times.rbegin(), day_s)))};
            age_width = std::max(age_width, entry->second.age.size());
        } catch (const Error& error) {
            entry->second.count.reset();
            problems.emplace_back(error.what());
        }
    }
    for (auto& row : table.rows) {
        const History& history = histories[text_of(row[table.place_of("user")])];
        if (!history.count) continue;
        const std::string age = age_width == 0 ? "" : " " + right_aligned(history.age, age_width);
        row[table.place_of("emails")] = {*history.count, fmt::to_string(*history.count) + age};
    }
    return problems;
}

}  // namespace sluice
