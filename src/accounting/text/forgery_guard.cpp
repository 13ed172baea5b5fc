#include "accounting/text/forgery_guard.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sluice {

bool ForgeryGuard::is_needed_for(const ScanSource& source) {
    if (!source.layout.has_users_text()) return false;
    const std::string head = read_head_at(source.file, source.layout.begin_offset);
    return contains(head, ".batch") || contains(head, ".extern") || contains(head, ".0" + source.layout.delimiter);
}

void ForgeryGuard::see_other_job(const JobId& id, std::uint64_t offset) {
    const std::uint64_t horizon = offset - std::min(offset, reach_bytes);
    release_before(horizon);
    while (!recent_.empty() && recent_.front().offset < horizon) recent_.pop_front();
    if (!id.is_step) return recent_.push_back({id, offset});
    const auto owner =
        std::find_if(recent_.rbegin(), recent_.rend(), [&](const Line& line) { return line.id.same_job(id); });
    if (owner == recent_.rend()) return;
    forged_.push_back({owner->offset, offset});
    recent_.erase(owner.base(), recent_.end());
    recent_.back().offset = offset;
    // The owner has been handed over without the steps from here on.
    for (Held& held : held_) held.job.accounted.step_lost |= held.job.id.same_job(id);
}

void ForgeryGuard::hold(const Job& job) {
    if (spare_.empty()) spare_.emplace_back();
    held_.splice(held_.end(), spare_, spare_.begin());
    Held& held = held_.back();
    held.job = job;
    if (!job.text_lasts) held.job.move_text_to(held.text);
}

void ForgeryGuard::keep_text() {
    for (Held& held : held_) {
        if (held.job.text_lasts) held.job.move_text_to(held.text);
    }
}

void ForgeryGuard::release_before(std::uint64_t offset) {
    // A job's own last line may lie far behind its first, so it waits until the job after it is out of reach.
    while (!held_.empty() &&
           (held_.size() > 1 ? std::next(held_.begin())->job.offset < offset : offset == end_of_file)) {
        Job& job = held_.front().job;
        while (!forged_.empty() && forged_.front().end < job.offset) forged_.pop_front();
        const auto holds_it = [&](const ByteRange& span) { return span.begin < job.offset && job.offset < span.end; };
        job.is_misplaced = !forged_.empty() && std::any_of(forged_.begin(), forged_.end(), holds_it);
        take_(job);
        spare_.splice(spare_.begin(), held_, held_.begin());
    }
}

}  // namespace sluice
