// A time zone as a table of offsets. Rank 0 loads it and sends it, so that a rank needs no zone files and its own
// setting cannot change the answer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sluice {

constexpr std::int64_t hour_s = 3600;
constexpr std::int64_t day_s = 24 * hour_s;

// "Wall" times count seconds as epoch times do, but on the zone's clock.
class Zone {
public:
    // UTC.
    Zone() = default;
    // From TZ, else the system's setting.
    static Zone local();
    // An IANA name such as Europe/Berlin.
    static Zone named(const std::string& name);

    std::int64_t to_wall(std::int64_t epoch) const;

    // The two differ only in the hour that repeats when clocks go back.
    struct Readings {
        std::int64_t first;
        std::int64_t last;
    };
    Readings to_epochs(std::int64_t wall) const;

    // The same time of day, `days` later.
    std::int64_t add_days(std::int64_t epoch, std::int64_t days) const;

    // As strftime, with English names.
    std::string format(std::int64_t epoch, const char* pattern) const;
    std::string iso(std::int64_t epoch) const { return format(epoch, "%Y-%m-%dT%H:%M:%S"); }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(changes_, offsets_s_);
    }

private:
    std::vector<std::int64_t> changes_;
    std::vector<std::int64_t> offsets_s_{0};  // before each change, and after the last
};

}  // namespace sluice
