#include "model/trace.hpp"

#include <algorithm>

namespace sluice {

void Trace::add(TracedCheck check) {
    const auto is_same = [&](const TracedCheck& each) {
        return each.subject == check.subject && each.key == check.key;
    };
    const auto known = std::find_if(checks.begin(), checks.end(), is_same);
    (known == checks.end() ? checks.emplace_back() : *known) = std::move(check);
}

void Checks::note(std::string_view condition, std::string_view otherwise, bool holds) const {
    trace_->add({.subject = std::string{condition},
                 .passed = holds,
                 .is_for_mail = is_for_mail_,
                 .otherwise = std::string{otherwise}});
}

void Checks::note(std::string_view subject, double value, const char* relation, std::string_view key, double limit,
                  bool passed) const {
    trace_->add({std::string{subject}, value, relation, std::string{key}, limit, passed, is_for_mail_});
}

}  // namespace sluice
