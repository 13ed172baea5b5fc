#include "model/filter.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/typed_time.hpp"
#include "model/host_list.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

using Relation = Condition::Relation;

std::string state_named(std::string_view name, std::string_view place) {
    // sacct's own codes, where they are not those of `state_code`.
    if (lower(name) == "cd") return "COMPLETED";
    if (lower(name) == "ca") return "CANCELLED";
    const std::vector<std::string> known = state_names();
    for (const std::string& state : known) {
        if (equal_ignoring_case(state_code(state), name)) return state;
    }
    return known[choice_among(known, name, place, "state")];
}

// "90", "90m", "1.5h" or "1-12:00:00".
std::optional<double> typed_seconds(std::string_view text) {
    if (contains(text, ":")) {
        const Maybe ms = parse_duration_ms(text);
        return ms ? std::optional{static_cast<double>(*ms) / 1000} : std::nullopt;
    }
    const Maybe thousandths = take_scaled(text, 1000);
    using Unit = std::pair<std::string_view, double>;
    for (const auto& [name, seconds] :
         {Unit{"seconds", 1}, Unit{"minutes", 60}, Unit{"hours", 3600}, Unit{"days", 86400}}) {
        if (thousandths && name.starts_with(lower(trim(text))))
            return static_cast<double>(*thousandths) * seconds / 1000;
    }
    return std::nullopt;
}

class ConditionReader {
public:
    ConditionReader(std::string_view place, const Zone& zone, std::int64_t now)
        : place_{place}, zone_{zone}, now_{now} {}

    Condition read(std::string_view text) const {
        using Sign = std::pair<std::string_view, Relation>;
        constexpr std::array<Sign, 7> signs{{{"<=", Relation::at_most},
                                             {">=", Relation::at_least},
                                             {"==", Relation::equal},
                                             {"!=", Relation::unequal},
                                             {"<", Relation::less},
                                             {">", Relation::more},
                                             {"=", Relation::equal}}};
        const std::size_t at = std::min(text.find_first_of("<>=!"), text.size());
        const auto* sign = std::find_if(signs.begin(), signs.end(),
                                        [&](const Sign& each) { return text.substr(at).starts_with(each.first); });
        const std::string_view value = sign == signs.end() ? "" : trim(text.substr(at + sign->first.size()));
        if (value.empty() || at == 0) {
            fail_usage(
                "{}: {} is no test such as 'gpu_utilization_pct<10'; put it in quotes, and write decimals with a point",
                place_, excerpt(text));
        }
        const Col column = listed_column_named(trim(text.substr(0, at)), place_);
        const ColumnSpec& spec = spec_of(column);
        const bool is_ordered = spec.type == ColumnSpec::Type::number || spec.type == ColumnSpec::Type::percent;
        if (!is_ordered && sign->second != Relation::equal && sign->second != Relation::unequal)
            fail_usage("{}: {} is no number, so it takes only = and !=", place_, spec.name);
        Condition condition{.column = column.index, .relation = sign->second, .typed = std::string{text}};
        if (column.index == col::state.index) {
            condition.text = state_named(unquoted(value), place_);
        } else if (spec.is_text()) {
            condition.text = unquoted(value);
        } else {
            condition.number = is_ordered ? number_in(value, spec) : choice_in(unquoted(value), spec);
        }
        return condition;
    }

private:
    std::string_view unquoted(std::string_view value) const {
        if (value.size() > 1 && value.front() == value.back() && contains("'\"", value.substr(0, 1)))
            return value.substr(1, value.size() - 2);
        if (value.find_first_of("<>=|") != std::string_view::npos)
            fail_usage(
                "{}: {} is no single value; tests are joined only by \"and\", and a text with <, >, = or | needs "
                "quotes",
                place_, excerpt(value));
        return value;
    }

    double choice_in(std::string_view value, const ColumnSpec& spec) const {
        std::vector<std::string> known{"false", "true"};
        if (spec.type == ColumnSpec::Type::source) {
            known.clear();
            for (const Source source : {Source::summary, Source::telemetry, Source::accounting})
                known.emplace_back(name_of(source));
        } else if (spec.type == ColumnSpec::Type::reason) {
            known = unmeasured_words();
        } else if (value == "0" || value == "1") {
            return value == "1" ? 1 : 0;
        }
        const std::size_t first = spec.type == ColumnSpec::Type::reason ? 1 : 0;
        return static_cast<double>(first + choice_among(known, value, place_, spec.name));
    }

    double number_in(std::string_view value, const ColumnSpec& spec) const {
        const bool is_percent = spec.type == ColumnSpec::Type::percent;
        if (spec.name.ends_with("_epoch")) {
            const auto time = read_typed_time(value, zone_, now_);
            return time ? static_cast<double>(time->start) : refuse(value, spec, typed_time_examples);
        }
        if (is_percent && value.ends_with('%')) value.remove_suffix(1);
        if (double number = 0; read_whole_text(value, number) && std::isfinite(number)) {
            // 12.3 times 10,000 is not quite 123,000.
            const double ppm = std::rint(number * percent_ppm);
            return !is_percent ? number : ppm / percent_ppm == number ? ppm : number * percent_ppm;
        }
        if (spec.name.ends_with("_seconds")) {
            const auto seconds = typed_seconds(value);
            return seconds ? *seconds : refuse(value, spec, "600, 10m, 1.5h or 2d");
        }
        if (!spec.name.ends_with("_bytes")) refuse(value, spec, "10 or 2.5");
        std::string size = lower(value);
        std::erase_if(size, [](char c) { return contains(" ib", {&c, 1}); });
        const Maybe bytes = parse_size_bytes(size, 1);
        return bytes ? static_cast<double>(*bytes) : refuse(value, spec, "500M or 16G");
    }

    [[noreturn]] double refuse(std::string_view value, const ColumnSpec& spec, std::string_view examples) const {
        fail_usage("{}: {} takes a value such as {}, not {}", place_, spec.name, examples, excerpt(value));
    }

    std::string_view place_;
    const Zone& zone_;
    std::int64_t now_;
};

// At each comma, "and" and "&&" that is not in quotes.
std::vector<std::string_view> tests_in(std::string_view text) {
    std::vector<std::string_view> tests;
    std::size_t begin = 0;
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == quote || (quote == 0 && contains("'\"", text.substr(at, 1))))
            quote = quote == 0 ? text[at] : '\0';
        for (const std::string_view word : {",", " and ", "&&"}) {
            if (quote != 0 || at < begin || !equal_ignoring_case(text.substr(at, word.size()), word)) continue;
            tests.push_back(trim(text.substr(begin, at - begin)));
            begin = at + word.size();
        }
    }
    tests.push_back(trim(text.substr(begin)));
    return tests;
}

std::vector<std::string> values_in(const TypedFilter& typed, const FilterKey& key) {
    std::vector<std::string> values = comma_list(typed.text);
    if (values.empty()) fail_usage("{} names nothing", typed.place);
    if (key.values == &Filter::nodes) {
        const std::string list = join(std::exchange(values, {}), ",");
        if (!for_each_host(list, [&](std::string_view node) { values.emplace_back(node); }))
            fail_usage("{}: {} is no list of nodes such as gpu[01-04],cpu7", typed.place, excerpt(list));
    }
    for (std::string& value : values) {
        if (key.values == &Filter::states) value = state_named(value, typed.place);
        if (key.values != &Filter::jobs) continue;
        const auto id = job_id_in(value);
        if (!id) fail_usage("{}: {} is not a job's id, such as 1234567 or 1234567_3", typed.place, excerpt(value));
        value = *id;
    }
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
}

}  // namespace

std::span<const FilterKey> filter_keys() {
    static constexpr std::array<FilterKey, 9> keys{{
        {"user", "-u,--user", "Only these users", &Filter::users, "User", "--user", col::user},
        {"account", "-A,--account", "Only these accounts", &Filter::accounts, "Account", "--accounts", col::account,
         true},
        {"qos", "--qos", "Only these QOS", &Filter::qos, "QOS", "--qos", col::qos, true},
        {"state", "--state", "Only jobs now in these states, such as failed,timeout", &Filter::states, "State",
         "--state", col::state},
        {"gpu_model", "--gpu-model", "Only jobs with GPUs of these types, such as h100", &Filter::gpu_models,
         "AllocTRES", "", col::gpu_model, true},
        {"jobs", "-j,--jobs", "Only these jobs; an array's number gives all its tasks", &Filter::jobs, "", "--jobs"},
        {"name", "--name", "Only jobs of these names", &Filter::names, "JobName", "--name"},
        {"nodelist", "--nodelist", "Only jobs on any of these nodes, such as gpu[01-04]", &Filter::nodes, "NodeList",
         "--nodelist"},
        {"where", "--where", "A test of any column of sluice jobs, such as 'gpu_utilization_pct<10'"},
    }};
    return keys;
}

std::string Filter::describe() const {
    constexpr std::size_t most_shown = 5;
    std::vector<std::string> parts;
    for (const FilterKey& key : filter_keys()) {
        if (!key.values || (this->*key.values).empty()) continue;
        const std::span values{this->*key.values};
        const std::size_t shown = std::min(values.size(), most_shown);
        parts.push_back(fmt::format("{} {}{}", key.key, join(values.first(shown), " or "),
                                    shown < values.size() ? fmt::format(" or {} more", values.size() - shown) : ""));
    }
    for (const Condition& condition : conditions) parts.push_back(condition.typed);
    return join(parts, ", ");
}

bool Filter::tests_measures() const {
    return std::any_of(conditions.begin(), conditions.end(), [](const Condition& each) {
        return spec_of({each.column}).origin == ColumnSpec::Origin::measure;
    });
}

Filter parse_filter(const std::function<TypedFilter(const FilterKey&)>& typed, const Zone& zone, std::int64_t now) {
    Filter filter;
    for (const FilterKey& key : filter_keys()) {
        const TypedFilter given = typed(key);
        if (given.text.empty()) continue;
        if (key.values) {
            filter.*key.values = values_in(given, key);
            continue;
        }
        for (const std::string_view test : tests_in(given.text))
            filter.conditions.push_back(ConditionReader{given.place, zone, now}.read(test));
    }
    return filter;
}

std::optional<std::string> job_id_in(std::string_view argument) {
    const auto whole = [](std::string_view text) {
        const auto id = parse_job_id(text);
        return id && !id->is_step && id->kind != JobId::Kind::array_range ? std::optional{id->text()} : std::nullopt;
    };
    if (auto id = whole(argument)) return id;
    if (!argument.ends_with(".out") && !argument.ends_with(".err") && !argument.ends_with(".log")) return std::nullopt;
    std::string_view name = argument.substr(0, argument.size() - 4);
    name.remove_prefix(name.find_last_not_of("0123456789_") + 1);
    return whole(name.substr(name.starts_with('_') ? 1 : 0));
}

bool has_id_among(const Job& job, const std::vector<std::string>& ids) {
    const auto has = [&](std::string_view id) { return std::binary_search(ids.begin(), ids.end(), id); };
    const auto has_number = [&](Maybe number) { return number && has(fmt::format_int{*number}.c_str()); };
    return !ids.empty() && (has(job.id_text) || has_number(job.id.number) || has_number(job.raw_id));
}

}  // namespace sluice
