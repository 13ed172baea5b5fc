// The mail history, which JDS calls the violation logs: one CSV file for each alert and user, in Job Defense Shield's
// format.
//
// Old rows are never rewritten. New ones are first kept in an intent file beside the log, and moved into it once the
// mail server has the message. An intent that a killed run left counts as sent, so nobody is mailed twice.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/zone.hpp"
#include "model/finding.hpp"

namespace sluice {

// False for a name that could leave its folder or break a mail header.
bool is_safe_user_name(std::string_view user);
void require_safe_user_name(std::string_view user);

// Those who have a file in this folder of the mail history, which need not exist.
std::vector<std::string> users_with_history(const std::string& folder);

class ViolationLog {
public:
    // An Error if the file exists but is not a violation log.
    ViolationLog(const std::string& root, const Finding& finding, const std::string& user, const Zone& zone);

    // When the user was mailed about this cluster and these partitions, or about any if there is no cluster.
    const std::set<std::int64_t>& times_sent() const { return times_sent_; }
    // Whether any section has logged the JobID and Start of `row`.
    bool has_attempt(const LogRow& row) const;
    const std::string& path() const { return path_; }
    // Identifies the history that this log and section share.
    std::string key() const { return path_ + "\n" + cluster_ + "\n" + partitions_; }

    bool has_intent() const { return !intent_.empty(); }
    // With the user, and this section's cluster and partitions. Sections that share a file share its one intent.
    std::vector<LogRow> labelled(std::vector<LogRow> rows) const;
    // Of labelled rows.
    void intend(const std::vector<LogRow>& rows, std::int64_t now);
    void commit();
    void withdraw();

private:
    void parse(std::string_view text);
    void require_columns(std::initializer_list<std::string_view> names) const;
    std::string text_for(const std::vector<LogRow>& rows, std::int64_t now) const;

    std::string path_;
    std::string intent_path_;
    std::string user_;
    std::string cluster_;
    std::string partitions_;
    const Zone& zone_;

    std::string content_;
    std::string intent_;
    std::vector<std::string> header_;
    char delimiter_ = ',';
    std::set<std::int64_t> times_sent_;
    std::set<std::pair<std::string, std::string>> attempts_;
};

std::string lock_path(const std::string& root);

// Keeps other runs from mailing until it is closed. Waits for one that is mailing now.
File lock_violation_logs(const std::string& root);

}  // namespace sluice
