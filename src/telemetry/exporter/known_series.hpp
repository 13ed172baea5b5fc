// The series of an exporter's text, by the start of their lines: the name and the labels. Scrapes list them in the same
// order each time, so the one that came next before is tried first, with a single comparison.
#pragma once

#include <cstddef>
#include <cstring>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace sluice {

template <class Meaning>
class KnownSeries {
public:
    struct Entry {
        std::string start;
        Meaning meaning;
        Entry* next = nullptr;
    };

    // The series that came next the last time, if `lines` begin with it. `advance` makes it the current one.
    const Entry* predicted(std::string_view lines) const {
        const Entry* const next = last_ ? last_->next : nullptr;
        const bool fits = next && next->start.size() <= lines.size();
        return fits && std::memcmp(lines.data(), next->start.data(), next->start.size()) == 0 ? next : nullptr;
    }
    void advance() { last_ = last_->next; }

    // `work_out` gives an optional Meaning. Null if it gives none. The result lasts until the next call.
    template <class WorkOut>
    const Meaning* find_or_add(std::string_view start, WorkOut work_out) {
        if (const auto found = by_start_.find(start); found != by_start_.end()) return &follow(*found->second)->meaning;
        auto meaning = work_out();
        if (!meaning) return nullptr;
        // Series come and go with jobs and pods, so all are forgotten now and then.
        if (bytes_ > most_bytes) *this = {};
        bytes_ += start.size() + sizeof(Entry);
        Entry& entry = entries_.emplace_back(Entry{std::string{start}, std::move(*meaning)});
        by_start_.emplace(entry.start, follow(entry));
        return &entry.meaning;
    }

private:
    static constexpr std::size_t most_bytes = std::size_t{8} << 20;

    Entry* follow(Entry& entry) {
        if (last_) last_->next = &entry;
        return last_ = &entry;
    }

    std::deque<Entry> entries_;
    std::unordered_map<std::string_view, Entry*> by_start_;
    Entry* last_ = nullptr;
    std::size_t bytes_ = 0;
};

}  // namespace sluice
