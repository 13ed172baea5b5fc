// Small numbers for a job's names, found once so that no alert has to hash or compare the names themselves.
// They count up from 0 in the order of first sight, and so mean nothing on another rank.
#pragma once

#include <cstdint>
#include <memory>

#include "model/job.hpp"

namespace sluice {

constexpr std::uint32_t no_seat = ~std::uint32_t{0};

struct NameIds {
    std::uint32_t user = 0;
    std::uint32_t partition = 0;
    std::uint32_t queue = 0;       // cluster, partition and QOS together
    std::uint32_t seat = no_seat;  // those, account and user together
    // Seats are many, so looking one up misses the cache. That is done only once a fold has asked for one.
    mutable bool wants_seats = false;
};

class Roster {
public:
    Roster();
    ~Roster();

    // `ids` must be the same object each time.
    void identify(const Job& job, NameIds& ids);

private:
    struct Tables;
    std::unique_ptr<Tables> tables_;
};

}  // namespace sluice
