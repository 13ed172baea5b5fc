// The jobs that one exporter, such as CEEMS', names for a GPU whose figures come from another.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace sluice {

class GpuOwners {
public:
    // Those of one scrape have one time, and take the place of all before them.
    void add(std::int64_t time_ms, std::string_view job) {
        if (time_ms != time_ms_) jobs_.clear();
        time_ms_ = time_ms;
        jobs_.emplace(job);
    }

    bool empty() const { return jobs_.empty(); }

    // For figures in the order of their times. Two exporters may be scraped at different moments, so a scrape that had
    // no figures of its own speaks for those of the next two minutes.
    const std::set<std::string>& of_figures_at(std::int64_t time_ms) {
        if (time_ms == time_ms_) {
            joined_ms_ = time_ms;
        } else if (joined_ms_ == time_ms_ || time_ms < time_ms_ || time_ms - time_ms_ > longest_ms) {
            jobs_.clear();
        }
        return jobs_;
    }

private:
    static constexpr std::int64_t longest_ms = 120'000;

    std::set<std::string> jobs_;
    std::int64_t time_ms_ = 0;
    std::int64_t joined_ms_ = -1;
};

}  // namespace sluice
