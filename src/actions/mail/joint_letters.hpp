// Under one-letter-per-user: gathers all sections' letters, and queues one for each user and a digest for each account.
// Whoever gets a copy reads only their own sections, or their own accounts' jobs.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <functional>
#include "actions/mail/letter_text.hpp"
#include "actions/mail/outbox_delivery.hpp"

namespace sluice {

struct DueLetter {
    const Letter* letter;
    QueuedMail heading;        // with its log rows
    std::int64_t earlier = 0;  // letters in a row
};

class JointLetters {
public:
    JointLetters(const Zone& zone, const MailRules& rules, OutboxDelivery& delivery)
        : zone_{zone}, rules_{rules}, delivery_{delivery}, settings_{delivery.letter_settings()} {}

    // The finding must last until all is queued.
    void add(const Finding& finding, std::vector<DueLetter> due, const std::vector<std::string>& admins);

    // Those who have a letter due.
    std::vector<std::string> users() const;
    void queue_letter(const std::string& user, const std::string& greeting);
    // Calls `attempt` with each account, and the step that queues its digest.
    void queue_digests(const std::function<void(const std::string&, const std::function<void()>&)>& attempt);

private:
    struct Part {
        DueLetter due;
        std::string filters;
        std::vector<std::string> admins;
    };
    using Parts = std::vector<const Part*>;

    std::vector<QueuedMail*> take_over_from_older(const std::string& user, Parts& parts);
    static LetterContent content_of(const Parts& parts);
    Body body_of(const Parts& parts, const LetterContent& content, const std::string& greeting,
                 const std::string& closing) const;
    void add_admins(QueuedMail& mail, const Parts& parts, const std::string& greeting) const;
    // Gives the accounts whose contacts get one.
    std::set<std::string> add_contacts(QueuedMail& mail, const Parts& parts) const;
    void queue_digest(const std::string& account, const std::map<std::string, std::vector<LikeJobs>>& by_user);
    std::string period() const;
    std::string signed_off(std::string_view closing) const;

    const Zone& zone_;
    const MailRules& rules_;
    OutboxDelivery& delivery_;
    const LetterSettings& settings_;
    std::set<std::string> sections_;
    bool has_filters_ = false;
    // Both by user. The second has those that are not due as well.
    std::map<std::string, std::vector<Part>> due_;
    std::map<std::string, std::vector<const Remark*>> remarks_;
};

}  // namespace sluice
