// Mails the users whom the alerts flagged, on workdays and at most once a window, and copies administrators.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actions/directory.hpp"
#include "actions/post_office.hpp"
#include "base/zone.hpp"
#include "model/finding.hpp"

namespace sluice {

struct MailRules {
    std::int64_t now = 0;
    std::int64_t days = 7;  // the least time between two emails
    bool to_users = true;
    bool to_admins = true;
};

class AlertMail {
public:
    // This and `prepare` check the configuration, so that a fault in it shows before any work.
    AlertMail(const Section& site, const Zone& zone, MailRules rules);
    // Only the findings of prepared sections are mailed.
    void prepare(const Section& section);

    void send(const std::vector<Finding>& findings, PostOffice& post);

    bool is_workday() const { return is_workday_; }
    std::int64_t held_back() const { return held_back_; }
    const std::set<std::string>& warnings() const { return warnings_; }

private:
    struct Stationery {
        Template text;
        std::vector<std::string> admins;
    };

    // Gives the body if administrators are to get a copy.
    std::optional<Body> send_letter(const Finding& finding, Letter letter, const Template& text, PostOffice& post);

    const Section& site_;
    const Zone& zone_;
    MailRules rules_;
    Directory directory_;
    bool is_workday_;
    std::map<std::string, Stationery> stationery_;  // by section
    std::set<std::string> logged_in_dry_run_;
    std::int64_t held_back_ = 0;
    std::set<std::string> warnings_;
};

}  // namespace sluice
