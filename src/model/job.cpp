#include "model/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include "model/tres.hpp"

namespace sluice {
namespace {

// The commonest first.
constexpr std::array<State, 15> states{{
    {"COMPLETED", Phase::ended},
    {"FAILED", Phase::ended},
    {"CANCELLED", Phase::ended},
    {"TIMEOUT", Phase::ended},
    {"RUNNING", Phase::running},
    {"PENDING", Phase::pending},
    {"OUT_OF_MEMORY", Phase::ended},
    {"NODE_FAIL", Phase::ended},
    {"PREEMPTED", Phase::ended},
    {"REQUEUED", Phase::ended},
    {"RESIZING", Phase::ended},
    {"SUSPENDED", Phase::running},
    {"DEADLINE", Phase::ended},
    {"BOOT_FAIL", Phase::ended},
    {"REVOKED", Phase::ended},
}};

constexpr std::array<std::string_view, states.size()> codes{"COM", "F",  "CLD", "TO", "R",  "PD", "OOM", "NF",
                                                            "PR",  "RQ", "RS",  "S",  "DL", "BF", "RV"};

// "[4-20%2]". sacct cuts a long one short with "...", in some versions before its bracket.
bool read_range(std::string_view text, JobId& id) {
    if (!text.starts_with('[') || text.find_first_not_of("0123456789,-:%.]", 1) != std::string_view::npos) return false;
    if (!text.ends_with(']') && !text.ends_with("...") && text.size() < 60) return false;
    text.remove_prefix(1);
    id.kind = JobId::Kind::array_range;
    id.index = take_digits(text).value_or(0);
    return true;
}

bool is_step_name(std::string_view text) {
    return !text.empty() &&
           std::all_of(text.begin(), text.end(), [](char c) { return is_letter(c) || is_digit(c) || c == '+'; });
}

}  // namespace

std::string JobId::text() const {
    if (kind == Kind::plain) return fmt::to_string(number);
    return fmt::format("{}{}{}", number, kind == Kind::component ? '+' : '_', index);
}

std::optional<JobId> parse_job_id(std::string_view text) {
    JobId id;
    const Maybe number = take_digits(text);
    if (!number) return std::nullopt;
    id.number = *number;
    if (text.empty()) return id;

    if (text[0] == '_' || text[0] == '+') {
        id.kind = text[0] == '_' ? JobId::Kind::array_task : JobId::Kind::component;
        text.remove_prefix(1);
        const Maybe index = take_digits(text);
        if (!index)
            return id.kind == JobId::Kind::array_task && read_range(text, id) ? std::optional{id} : std::nullopt;
        id.index = *index;
        if (text.empty()) return id;
    }
    if (text[0] != '.' || !is_step_name(text.substr(1))) return std::nullopt;
    id.is_step = true;
    text.remove_prefix(1);
    id.step_number = take_digits(text);
    return id;
}

std::optional<State> parse_state(std::string_view text) {
    for (const State& state : states) {
        if (text == state.name) return state;
    }
    const std::string_view word = take_until(text, ' ');
    if (!text.empty() && !(equal_ignoring_case(take_until(text, ' '), "by") && !text.empty() && !contains(text, " "))) {
        return std::nullopt;
    }
    for (const State& state : states) {
        if (equal_ignoring_case(word, state.name)) return state;
    }
    // A state from a newer Slurm. Capitals tell it from a name that slipped into this column.
    const auto is_capital = [](char c) { return (c >= 'A' && c <= 'Z') || c == '_'; };
    if (word.empty() || !std::all_of(word.begin(), word.end(), is_capital)) return std::nullopt;
    return State{word, Phase::ended};
}

std::vector<std::string> state_names() {
    std::vector<std::string> names;
    names.reserve(states.size());
    for (const State& state : states) names.emplace_back(state.name);
    return names;
}

std::string_view state_code(std::string_view name) {
    const auto* known =
        std::find_if(states.begin(), states.end(), [&](const State& state) { return state.name == name; });
    return known == states.end() ? name : codes[static_cast<std::size_t>(known - states.begin())];
}

Maybe Job::node_joules() const {
    const Maybe joules = consumed_joules > 0 ? consumed_joules : energy_in(alloc_tres);
    return joules > 0 ? joules : Maybe{};
}

void Job::move_text_to(std::string& storage) {
    const std::array texts{&id_text, &raw_id_text, &cluster,       &user,       &account, &partition, &qos,
                           &name,    &node_list,   &admin_comment, &alloc_tres, &sluid,   &state.name};
    text_lasts = false;
    storage.clear();
    for (const std::string_view* text : texts) storage.append(*text);
    std::size_t at = 0;
    for (std::string_view* text : texts) {
        *text = std::string_view{storage}.substr(at, text->size());
        at += text->size();
    }
}

}  // namespace sluice
