#include "accounting/json/json_record.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "accounting/array_range.hpp"

namespace sluice {
namespace {

namespace dom = simdjson::dom;
using Value = simdjson::simdjson_result<dom::element>;

// Slurm's marks for "unset" and "unlimited" in 32 bits begin here, as do its numbers for steps such as batch.
constexpr std::int64_t first_mark = 0xFFFFFFF0;
constexpr std::int64_t nothing_found = 9003;

std::string_view text_of(Value value) {
    std::string_view text;
    return value.get(text) == simdjson::SUCCESS ? text : "";
}

// From 23.02 on, a number that may be missing is {set, infinite, number}.
Value unwrapped(Value value) {
    if (!value.is_object()) return value;
    bool is_set = false;
    bool is_infinite = false;
    if (value["infinite"].get(is_infinite) == simdjson::SUCCESS && is_infinite) return simdjson::NO_SUCH_FIELD;
    if (value["set"].get(is_set) == simdjson::SUCCESS && !is_set) return simdjson::NO_SUCH_FIELD;
    return value["number"];
}

// Unknown for the marks in 64 bits, which are negative or do not fit.
Maybe count_in(Value value) {
    value = unwrapped(value);
    std::int64_t count = 0;
    if (value.get(count) == simdjson::SUCCESS) return count >= 0 ? Maybe{count} : std::nullopt;
    // As a script may write it again: 16.0 or "16".
    double real = 0;
    if (value.get(real) != simdjson::SUCCESS) return parse_digits(text_of(value));
    return real >= 0 && real < 1e18 && std::trunc(real) == real ? Maybe{static_cast<std::int64_t>(real)} : std::nullopt;
}

Maybe number_in(Value value) {
    const Maybe number = count_in(value);
    return number < first_mark ? number : std::nullopt;
}

// Anything but a number is passed on as it stands, for RecordParser to read or refuse.
void spell_number(Value value, std::string& text) {
    value = unwrapped(value);
    text.clear();
    if (value.error() != simdjson::SUCCESS || value.is_null()) return;
    if (value.is_string()) {
        text = text_of(value);
    } else if (const Maybe number = count_in(value)) {
        if (*number >> 1 != 0x7FFFFFFF) text = fmt::format_int{*number}.c_str();
    } else {
        text = simdjson::minify(value.value_unsafe());
    }
}

// From 23.11 on, a list of the base state and its flags. sacct shows these flags in the base state's place.
std::string_view state_in(Value value) {
    dom::array words;
    if (value.get(words) != simdjson::SUCCESS) return text_of(value);
    for (dom::element each : words) {
        const std::string_view word = text_of(Value{dom::element{each}});
        if (word == "REQUEUED" || word == "RESIZING" || word == "REVOKED") return word;
    }
    return text_of(words.at(0));
}

Wide microseconds_in(Value time) {
    return Wide{count_in(time["seconds"]).value_or(0)} * 1'000'000 + count_in(time["microseconds"]).value_or(0);
}

void append_duration(std::int64_t ms, std::string& text) {
    fmt::format_to(std::back_inserter(text), "{}:{:02}:{:02}.{:03}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60,
                   ms % 1000);
}

// An allocation has its memory in MiB. Usage has it in bytes, and CPU time in milliseconds.
enum class Tres { allocation, usage };

void spell_tres(Value list, Tres kind, std::string& text) {
    text.clear();
    dom::array entries;
    if (list.get(entries) != simdjson::SUCCESS) return;
    for (dom::element entry : entries) {
        const std::string_view type = text_of(entry["type"]);
        const std::string_view name = text_of(entry["name"]);
        const Maybe count = count_in(entry["count"]);
        // Slurm leaves a few counts unset, such as energy. Any other entry without one makes the list a bad one.
        if (!count &&
            (entry["count"].is_int64() || entry["count"].is_uint64() || entry["count"].is_null() || type == "energy"))
            continue;
        text.append(text.empty() ? "" : ",").append(type).append(name.empty() ? "" : "/").append(name).append("=");
        if (!count) continue;
        if (kind == Tres::usage && type == "cpu") {
            append_duration(*count, text);
        } else {
            text.append(fmt::format_int{*count}.c_str()).append(kind == Tres::allocation && type == "mem" ? "M" : "");
        }
    }
}

Value count_of_type(Value list, std::string_view type) {
    dom::array entries;
    if (list.get(entries) != simdjson::SUCCESS) return simdjson::NO_SUCH_FIELD;
    for (dom::element entry : entries) {
        if (text_of(entry["type"]) == type) return entry["count"];
    }
    return simdjson::NO_SUCH_FIELD;
}

void spell_id(Value job, std::string_view raw_id, std::string& text) {
    const Maybe array = number_in(job["array"]["job_id"]);
    const Maybe task = number_in(job["array"]["task_id"]);
    const std::string_view tasks = text_of(job["array"]["task"]);
    const Maybe leader = number_in(job["het"]["job_id"]);
    const Maybe component = number_in(job["het"]["job_offset"]);
    text.clear();
    const auto out = std::back_inserter(text);
    if (array > 0 && !tasks.empty()) {
        const Maybe at_once = number_in(job["array"]["limits"]["max"]["running"]["tasks"]);
        fmt::format_to(out, "{}_[{}]", *array, array_range(tasks, at_once.value_or(0)));
    } else if (array > 0 && task) {
        fmt::format_to(out, "{}_{}", *array, *task);
    } else if (leader > 0 && component) {
        fmt::format_to(out, "{}+{}", *leader, *component);
    } else {
        text = raw_id;
    }
}

void spell_exit(Value exit, std::string_view state, std::string& text) {
    const Maybe code = number_in(exit["return_code"]);
    const Maybe signal = std::max(number_in(exit["signal"]["signal_id"]), number_in(exit["signal"]["id"]));
    // Slurm 22.05 gives 0 whatever the code was.
    if (code == 0 && !signal && exit["status"].is_string() && state != "COMPLETED") return;
    if (code || signal) text = fmt::format("{}:{}", signal > 0 ? 0 : code.value_or(0), signal.value_or(0));
}

// "batch" or 0; in 23.02, that under step_id; later "7.batch".
std::string step_name_in(Value id) {
    if (id.is_object()) id = id["step_id"];
    if (const Maybe number = number_in(id)) return fmt::to_string(*number);
    if (count_in(id)) return "other";
    const std::string_view text = text_of(id);
    return std::string{text.substr(text.rfind('.') + 1)};
}

}  // namespace

struct JsonRecords::Parser {
    Value parse(std::string& text) {
        const std::size_t size = text.size();
        text.append(simdjson::SIMDJSON_PADDING, ' ');
        Value value = parser.parse(text.data(), size, false);
        if (value.error() != simdjson::UTF8_ERROR) return value;
        // Slurm passes on the bytes of a name or a path in any encoding.
        std::replace_if(
            text.begin(), text.end(), [](char c) { return static_cast<std::uint8_t>(c) >= 0x80; }, '?');
        return parser.parse(text.data(), size, false);
    }

    dom::parser parser;
};

JsonRecords::JsonRecords() : parser_{std::make_unique<Parser>()} {}
JsonRecords::~JsonRecords() = default;

std::string JsonRecords::read_job(std::string& text, Wide steps_cpu_us, Cells& cells) {
    Value job = parser_->parse(text);
    if (job.error() != simdjson::SUCCESS) return fmt::format("bad JSON: {}", simdjson::error_message(job.error()));
    const auto spelled = [&](Field field) -> std::string& { return spelled_[static_cast<std::size_t>(field)]; };
    for (std::string& each : spelled_) each.clear();
    Value time = job["time"];
    spell_number(job["job_id"], spelled(Field::job_id_raw));
    spell_id(job, spelled(Field::job_id_raw), spelled(Field::job_id));
    spell_number(time["submission"], spelled(Field::submit));
    spell_number(time["eligible"], spelled(Field::eligible));
    spell_number(time["start"], spelled(Field::start));
    spell_number(time["end"], spelled(Field::end));
    spell_number(time["elapsed"], spelled(Field::elapsed_raw));
    spell_number(time["limit"], spelled(Field::time_limit_raw));
    // Many versions leave the job's own total at 0.
    append_duration(saturated(std::max(steps_cpu_us, microseconds_in(time["total"])) / 1000),
                    spelled(Field::total_cpu));
    spell_tres(job["tres"]["allocated"], Tres::allocation, spelled(Field::alloc_tres));
    spell_number(count_of_type(job["tres"]["requested"], "mem"), spelled(Field::req_mem));
    spell_exit(job["exit_code"], state_in(job["state"]["current"]), spelled(Field::exit_code));
    spell_number(job["required"]["CPUs"], spelled(Field::req_cpus));
    if (spelled(Field::alloc_tres).empty()) {
        spell_number(count_of_type(job["tres"]["requested"], "cpu"), spelled(Field::ncpus));
        spell_number(count_of_type(job["tres"]["requested"], "node"), spelled(Field::nnodes));
    }
    for (std::size_t i = 0; i < field_count; ++i) cells[static_cast<Field>(i)] = spelled_[i];

    cells[Field::cluster] = text_of(job["cluster"]);
    cells[Field::user] = text_of(job["user"]);
    if (cells[Field::user].empty()) cells[Field::user] = text_of(job["association"]["user"]);
    cells[Field::account] = text_of(job["account"]);
    cells[Field::partition] = text_of(job["partition"]);
    cells[Field::qos] = text_of(job["qos"]);
    cells[Field::job_name] = text_of(job["name"]);
    cells[Field::node_list] = text_of(job["nodes"]);
    cells[Field::admin_comment] = text_of(job["comment"]["administrator"]);
    cells[Field::original_sluid] = text_of(job["original_sluid"]);
    cells[Field::sluid] = text_of(job["sluid"]);
    cells[Field::state] = state_in(job["state"]["current"]);
    if (cells[Field::job_id_raw].empty() || cells[Field::elapsed_raw].empty() || cells[Field::state].empty()) {
        return "the job lacks job_id, time.elapsed or state.current; give the JSON of sacct, not of squeue or scontrol";
    }
    return "";
}

void JsonRecords::read_step(std::string& text, JsonStep& step) {
    Value value = parser_->parse(text);
    step.name = step_name_in(value["step"]["id"]);
    step.state = state_in(value["state"]);
    step.cpu_us = microseconds_in(value["time"]["total"]);
    spell_tres(value["tres"]["allocated"], Tres::allocation, step.alloc_tres);
    // Not a slip: what sacct calls TRESUsageIn is under "requested".
    spell_tres(value["tres"]["requested"]["total"], Tres::usage, step.usage);
    step.problem = step.name.empty() ? "the step has no step.id" : "";
    if (value.error() != simdjson::SUCCESS) {
        step.problem = fmt::format("bad JSON: {}", simdjson::error_message(value.error()));
    }
}

std::string JsonRecords::read_errors(std::string& text) {
    dom::array errors;
    Value value = parser_->parse(text);
    if (value.get(errors) != simdjson::SUCCESS) return value.is_null() ? "" : excerpt(text);
    for (dom::element error : errors) {
        const std::string_view message = text_of(error["error"]);
        if (count_in(error["error_number"]) == nothing_found || message.starts_with("Nothing found")) continue;
        const std::string_view detail = text_of(error["description"]);
        if (message.empty() && detail.empty()) return excerpt(simdjson::minify(error));
        return printable(
            fmt::format("{:.200}{}{:.200}", message, message.empty() || detail.empty() ? "" : ": ", detail));
    }
    return "";
}

}  // namespace sluice
