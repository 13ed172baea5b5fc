#include "accounting/json/json_scanner.hpp"

#include "accounting/job_assembler.hpp"
#include "accounting/json/json_record.hpp"
#include "accounting/json/json_stream.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

// Slurm's MaxStepCount is 40,000 by default.
constexpr std::size_t max_steps = 1'000'000;

// True for an object with a key, or an array of objects, but not for a shell's prompt such as "[root@head ~]#".
bool begins_json(std::string_view text) {
    const auto take = [&](char wanted) {
        text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
        const bool is_there = text.starts_with(wanted);
        text.remove_prefix(is_there ? 1 : 0);
        return is_there;
    };
    if (take('[') && take(']')) return true;
    return take('{') && (take('"') || take('}'));
}

class JsonScanner {
public:
    JsonScanner(const ScanSource& source, const Tick& tick, const TakeJob& take)
        : source_{source}, json_{source.file, tick}, jobs_{source, take} {}

    ScanResult run();

private:
    void read_document();
    void read_listed_job();
    void begin_job();
    void read_job_member(std::string_view key);
    void add_job(std::uint64_t offset);

    const ScanSource& source_;
    JsonStream json_;
    JobAssembler jobs_;
    JsonRecords records_;
    std::string job_text_;  // without its steps, which come before the keys that they depend on
    std::vector<JsonStep> steps_;
    std::size_t step_count_ = 0;
    std::string text_;
};

ScanResult JsonScanner::run() {
    while (json_.offset() < source_.layout.data_offset && json_.peek()) {
        if (json_.offset() < source_.layout.data_offset) json_.take_text(source_.layout.data_offset - json_.offset());
    }
    while (const std::optional<char> next = json_.peek()) {
        const std::uint64_t offset = json_.offset();
        if (next == '{') {
            read_document();
        } else if (next == '[') {
            json_.for_each_element([&] { read_document(); });
        } else if (const std::string text = json_.take_text(next == '\xEF' ? 3 : end_of_file);
                   !without_bom(text).empty()) {
            jobs_.reject(offset, "text stands between the JSON documents: " + excerpt(text));
        }
    }
    return jobs_.finish();
}

// Or one job on its own, as jq prints them.
void JsonScanner::read_document() {
    json_.peek();
    const std::uint64_t offset = json_.offset();
    bool has_jobs = false;
    bool is_job = false;
    begin_job();
    json_.for_each_member([&](std::string_view key) {
        if (key == "jobs" && json_.peek() == '[') {
            has_jobs = true;
            json_.for_each_element([&] { read_listed_job(); });
            begin_job();
        } else if (key == "errors") {
            text_.clear();
            json_.append_value(text_);
            if (const std::string error = records_.read_errors(text_); !error.empty()) {
                fail("{}, byte {}: Slurm reported an error here, so jobs may be missing: {}; write the dump again",
                     source_.file.name(), offset, error);
            }
        } else {
            is_job |= key == "job_id";
            read_job_member(key);
        }
    });
    if (has_jobs) return;
    if (!is_job)
        fail("{}, byte {}: this JSON has no list of jobs; give that of sacct --json", source_.file.name(), offset);
    add_job(offset);
}

void JsonScanner::read_listed_job() {
    const bool is_object = json_.peek() == '{';
    const std::uint64_t offset = json_.offset();
    if (is_object) {
        begin_job();
        json_.for_each_member([&](std::string_view key) { read_job_member(key); });
        add_job(offset);
    } else {
        text_.clear();
        json_.append_value(text_);
        jobs_.reject(offset, excerpt(text_) + " is not a job");
    }
}

void JsonScanner::begin_job() {
    job_text_ = "{";
    step_count_ = 0;
}

void JsonScanner::read_job_member(std::string_view key) {
    if (key != "steps" || json_.peek() != '[') {
        job_text_.append(job_text_.size() > 1 ? ",\"" : "\"").append(key).append("\":");
        json_.append_value(job_text_);
        return;
    }
    json_.for_each_element([&] {
        json_.peek();
        if (step_count_ == max_steps) {
            fail("{}, byte {}: a job has more than the limit of {} steps; dump it with sacct -P", source_.file.name(),
                 json_.offset(), max_steps);
        }
        if (step_count_ == steps_.size()) steps_.emplace_back();
        JsonStep& step = steps_[step_count_++];
        step.offset = json_.offset();
        text_.clear();
        json_.append_value(text_);
        records_.read_step(text_, step);
    });
}

void JsonScanner::add_job(std::uint64_t offset) {
    const std::span steps{steps_.data(), step_count_};
    Wide cpu_us = 0;
    for (const JsonStep& step : steps) cpu_us += step.cpu_us;
    Cells cells;
    const std::string problem = records_.read_job(job_text_ += '}', cpu_us, cells);
    if (!problem.empty()) return jobs_.reject(offset, problem);
    // Here TotalCPU is the steps' sum, which a bad step leaves short.
    if (std::any_of(steps.begin(), steps.end(), [](const JsonStep& step) { return !step.problem.empty(); })) {
        cells[Field::total_cpu] = {};
    }
    if (!jobs_.add(cells, offset)) return;

    for (const JsonStep& step : steps) {
        Cells step_cells;
        step_cells[Field::job_id] = text_.assign(cells[Field::job_id]).append(".").append(step.name);
        step_cells[Field::state] = step.state;
        step_cells[Field::alloc_tres] = step.alloc_tres;
        step_cells[Field::tres_usage_in_tot] = step.usage;
        if (step.problem.empty()) {
            jobs_.add(step_cells, step.offset);
        } else {
            jobs_.reject(step.offset, step.problem, text_);
        }
    }
}

}  // namespace

std::optional<Layout> recognize_json(const File& file, std::string_view start, const LayoutHint& hint) {
    if (start.starts_with("%YAML")) fail("{} is YAML; run sacct with --json or -P", file.name());
    const auto offset = find_below_title(start, hint, begins_json);
    if (!offset) return std::nullopt;
    return Layout{comma_list("JobID,JobIDRaw,Cluster,User,Account,Partition,QOS,JobName,NodeList,AdminComment,State,"
                             "Submit,Eligible,Start,End,ElapsedRaw,TimelimitRaw,NCPUS,NNodes,AllocTRES,ReqMem,TotalCPU,"
                             "TRESUsageInTot,SLUID,ExitCode"),
                  "", *offset};
}

ScanResult scan_json(const ScanSource& source, ByteRange /*range*/, const Tick& tick, const TakeJob& take) {
    return JsonScanner{source, tick, take}.run();
}

}  // namespace sluice
