#include "base/zone.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"

namespace sluice {

Zone Zone::local() {
    const char* variable = std::getenv("TZ");
    if (!variable) return std::filesystem::exists("/etc/localtime") ? named("/etc/localtime") : Zone{};
    const std::string name = variable + (*variable == ':' ? 1 : 0);
    return name.empty() || name == "UTC0" ? Zone{} : named(name);
}

Zone Zone::named(const std::string& name) {
    absl::TimeZone source;
    if (!absl::LoadTimeZone(name, &source)) {
        fail_usage("unknown time zone {}; set TZ to a name such as Europe/Berlin, and install tzdata", name);
    }
    const absl::Time horizon = absl::FromCivil(absl::CivilYear{2100}, absl::UTCTimeZone());
    Zone zone;
    absl::Time time = absl::UnixEpoch();
    zone.offsets_s_ = {source.At(time).offset};
    for (absl::TimeZone::CivilTransition change; time < horizon && source.NextTransition(time, &change);) {
        time = absl::FromCivil(change.from, absl::UTCTimeZone()) - absl::Seconds(zone.offsets_s_.back());
        zone.changes_.push_back(absl::ToUnixSeconds(time));
        zone.offsets_s_.push_back(source.At(time).offset);
    }
    return zone;
}

std::int64_t Zone::to_wall(std::int64_t epoch) const {
    const auto passed = std::upper_bound(changes_.begin(), changes_.end(), epoch) - changes_.begin();
    return epoch + offsets_s_[static_cast<std::size_t>(passed)];
}

Zone::Readings Zone::to_epochs(std::int64_t wall) const {
    // Offsets are under a day, and changes are more than two days apart.
    const std::int64_t by_old_offset = wall - (to_wall(wall - day_s) - (wall - day_s));
    const std::int64_t by_new_offset = wall - (to_wall(wall + day_s) - (wall + day_s));
    if (by_old_offset == by_new_offset || to_wall(by_new_offset) != wall) return {by_old_offset, by_old_offset};
    return {to_wall(by_old_offset) == wall ? by_old_offset : by_new_offset, by_new_offset};
}

std::int64_t Zone::add_days(std::int64_t epoch, std::int64_t days) const {
    return to_epochs(to_wall(epoch) + days * day_s).first;
}

std::string Zone::format(std::int64_t epoch, const char* pattern) const {
    const absl::TimeZone fixed = absl::FixedTimeZone(static_cast<int>(to_wall(epoch) - epoch));
    return absl::FormatTime(pattern, absl::FromUnixSeconds(epoch), fixed);
}

}  // namespace sluice
