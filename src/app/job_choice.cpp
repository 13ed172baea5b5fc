#include "app/job_choice.hpp"

#include <pwd.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/typed_time.hpp"

namespace sluice {
namespace {

std::optional<TypedTime> typed_option(std::string_view name, const std::string& text, const Zone& zone,
                                      std::int64_t now) {
    if (text.empty()) return std::nullopt;
    const auto time = read_typed_time(text, zone, now);
    if (!time) fail_usage("{} must be a time such as {}, not {}", name, typed_time_examples, excerpt(text));
    return time;
}

std::optional<Window> choose_window(const CommandLine& line, const AlertContext& context, bool is_live) {
    const Zone& zone = context.zone;
    const std::int64_t now = context.now;
    const auto from = typed_option("--starttime", line.start, zone, now);
    const Maybe start = from ? from->start : Maybe{};
    Maybe end = time_option("--endtime", line.end, zone, now);
    // A period, given alone or for both ends, is the whole of it.
    if (from && from->end && (end ? end == start : !line.days)) end = from->end;
    const bool is_asked_for = start || end || line.days;
    if (!is_asked_for && (line.task == Task::review || (line.now.empty() && !line.email && !is_live)))
        return std::nullopt;
    if (start && end && *start >= *end) fail_usage("--starttime must be before --endtime");
    if (line.task == Task::replay) return Window{start.value_or(0), end.value_or(line.now.empty() ? 0 : now)};
    if (line.task == Task::ingest) {
        if (!is_asked_for) return std::nullopt;
        return Window{start.value_or(line.days ? zone.add_days(end.value_or(now), -context.days) : 0),
                      end.value_or(now)};
    }
    if (start) return Window{*start, end.value_or(zone.add_days(*start, context.days))};
    return Window{zone.add_days(end.value_or(now), -context.days), end.value_or(now)};
}

// As sacct names a user that has no name.
std::string own_user_name() {
    const passwd* entry = ::getpwuid(::geteuid());
    return entry ? entry->pw_name : fmt::to_string(::geteuid());
}

}  // namespace

Maybe time_option(std::string_view name, const std::string& text, const Zone& zone, std::int64_t now) {
    const auto time = typed_option(name, text, zone, now);
    return time ? time->start : Maybe{};
}

Selection choose_jobs(const CommandLine& line, const AlertContext& context, bool is_live) {
    Selection selection;
    selection.window = choose_window(line, context, is_live);
    // An input may go on past --now.
    if (auto& window = selection.window;
        window && line.is_question() && (is_live || !line.now.empty()) && window->start < context.now)
        window->end = std::min(window->end, context.now);
    selection.clusters = comma_list(line.clusters);
    if (is_listed(selection.clusters, "all")) selection.clusters.clear();
    selection.partitions = comma_list(line.partitions);
    const auto typed = [&](const FilterKey& key) {
        const auto given = line.filters.find(key.key);
        return TypedFilter{given == line.filters.end() ? "" : join(given->second, ","), std::string{key.long_option()}};
    };
    selection.filter = parse_filter(typed, context.zone, context.now);
    if (line.task == Task::me) selection.filter.users = {own_user_name()};
    return selection;
}

}  // namespace sluice
