// Takes one letter to one user: finds the address, fills in the template, and keeps the violation log in step.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actions/directory.hpp"
#include "actions/post_office.hpp"
#include "actions/violation_log.hpp"
#include "base/zone.hpp"
#include "model/finding.hpp"

namespace sluice {

struct MailRules {
    std::int64_t now = 0;
    std::int64_t days = 7;  // the least time between two emails
    bool to_users = true;
    bool to_admins = true;
};

// For another email to a user whose last one is this old.
bool is_too_soon(std::int64_t age_s, std::int64_t days);

class Postman {
public:
    // Checks the configuration, so that a fault in it shows before any work.
    Postman(const Section& site, const Zone& zone, MailRules rules, PostOffice& post)
        : site_{site}, zone_{zone}, rules_{rules}, post_{post}, directory_{site} {}

    const MailRules& rules() const { return rules_; }
    PostOffice& post() { return post_; }

    enum class Limit { once_a_window, none };
    enum class Result { delivered, not_sent, unknown };

    // The caller holds the lock. A failure is noted at the post office. A letter without log rows is not logged.
    Result deliver(const Finding& finding, Letter letter, const Template& text, Limit limit,
                   const LastCall& last_call = {});
    // Sends each of these a copy of the letters since the last call.
    void send_copies(const Finding& finding, const std::vector<std::string>& admins);

    std::int64_t held_back() const { return held_back_; }
    const std::set<std::string>& warnings() const { return warnings_; }

private:
    Result try_to_deliver(const Finding& finding, Letter letter, const Template& text, Limit limit,
                          const LastCall& last_call);
    std::optional<ViolationLog> open_log(const Finding& finding, const std::string& user, Limit limit);
    bool must_wait(const ViolationLog& log);
    Body compose(const Finding& finding, Letter letter, const Template& text);

    const Section& site_;
    const Zone& zone_;
    MailRules rules_;
    PostOffice& post_;
    Directory directory_;
    std::vector<Body> copies_;
    std::set<std::string> logged_in_dry_run_;
    std::int64_t held_back_ = 0;
    std::set<std::string> warnings_;
};

}  // namespace sluice
