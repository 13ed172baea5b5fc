// Adds up the processes that each poll of `nvidia-smi --query-compute-apps` lists for a GPU, into one sample of memory.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "telemetry/reduce/reducer.hpp"

namespace sluice {

class ProcessPolls {
public:
    explicit ProcessPolls(Reducer& reducer) : reducer_{reducer} {}

    void add(Reducer::Series& series, std::int64_t time_ms, Maybe pid, Maybe used_bytes) {
        Poll& poll = polls_[&series];
        // The rows of one poll are stamped milliseconds apart, and name no process twice.
        if (time_ms < poll.time_ms || time_ms - poll.time_ms >= 900 || (pid && poll.pids.contains(*pid)))
            close(series, poll);
        if (!poll.is_open) poll.time_ms = time_ms;
        poll.is_open = true;
        if (pid) poll.pids.insert(*pid);
        if (used_bytes) poll.used_bytes = poll.used_bytes.value_or(0) + *used_bytes;
    }

    void close_all() {
        for (auto& [series, poll] : polls_) close(*series, poll);
    }

private:
    struct Poll {
        bool is_open = false;
        std::int64_t time_ms = no_time;
        std::set<std::int64_t> pids;
        Maybe used_bytes;
    };

    void close(Reducer::Series& series, Poll& poll) {
        if (poll.is_open) {
            reducer_.add(series, Channel::memory, poll.time_ms, poll.used_bytes, {});
            reducer_.observe(series, {.time_ms = poll.time_ms, .has_process = true});
        }
        poll = {};
    }

    Reducer& reducer_;
    std::map<Reducer::Series*, Poll> polls_;
};

}  // namespace sluice
