#include "alerts/commands/top_question.hpp"

namespace sluice {
namespace {

constexpr auto top_keys = std::to_array<TopKey>({
    {"user", "User", Field::user, col::user},
    {"account", "Account", Field::account, col::account},
    {"cluster", "Cluster", Field::unused, col::cluster},
    {"partition", "Partition", Field::partition, col::partition},
    {"qos", "QOS", Field::qos, col::qos},
    {"state", "State", Field::state, col::state},
    {"gpu_model", "GPU model", Field::alloc_tres, col::gpu_model},
    {"job_name", "Job name", Field::job_name, col::job_name},
    {"array", "Array", Field::job_id, col::array},
    {"day", "Day", Field::unused, {}, Calendar::Unit::day},
    {"week", "Week of", Field::unused, {}, Calendar::Unit::week},
    {"month", "Month", Field::unused, {}, Calendar::Unit::month},
    {"quarter", "Quarter", Field::unused, {}, Calendar::Unit::quarter},
    {"year", "Year", Field::unused, {}, Calendar::Unit::year},
});

}  // namespace

std::vector<std::string> top_key_names() {
    std::vector<std::string> names(top_keys.size());
    std::ranges::transform(top_keys, names.begin(), &TopKey::name);
    return names;
}

TopQuestion::TopQuestion(const Section& section) {
    for (const std::string& name : section.list("by"))
        add_key(top_keys[choice_among(top_key_names(), name, "--by", "key")]);
    if (key.size() > Query::most_key_columns)
        fail_usage("--by takes at most {} keys besides a period", Query::most_key_columns);
    for (const std::string& name : section.list("columns")) {
        if (!place_of_key(name)) place_of_column(name, "--columns");
    }
    const bool has_chosen = !columns.empty();
    for (std::size_t i = 0; !has_chosen && i < default_usage_columns; ++i) columns.push_back(&usage_columns()[i]);
    std::vector<std::string> names = section.list("sort");
    if (names.empty() && has_chosen) names = {std::string{columns.front()->key}};
    if (names.empty()) names = {"unused_gpu_hours", "unused_cpu_hours", "gpu_hours", "cpu_hours"};
    if (period && !section.has("sort")) names.emplace(names.begin(), period->name);
    for (const std::string& name : names) {
        const auto place = place_of_key(name);
        sort.push_back(place ? *place : place_of_column(name, "--sort"));
    }
}

int TopQuestion::needs() const {
    int all = 0;
    for (const UsageColumn* column : columns) all |= column->needs;
    return all;
}

void TopQuestion::add_key(const TopKey& added) {
    if (std::ranges::count(by, &added) > 0) return;
    by.push_back(&added);
    if (added.column) return key.push_back(*added.column);
    if (period) fail_usage("--by takes only one of day, week, month, quarter and year");
    period = &added;
}

std::optional<std::size_t> TopQuestion::place_of_key(std::string_view name) const {
    for (std::size_t i = 0; i < by.size(); ++i) {
        if (folded(by[i]->name) == folded(name)) return i;
    }
    return std::nullopt;
}

std::size_t TopQuestion::place_of_column(std::string_view name, std::string_view option) {
    if (is_listed(top_key_names(), lower(name))) fail_usage("{}: {} is a key, so name it in --by", option, name);
    const UsageColumn* column = &usage_columns()[choice_among(usage_column_keys(), name, option, "column")];
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
    return by.size() + static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin());
}

}  // namespace sluice
