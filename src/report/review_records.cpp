#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/text.hpp"
#include "model/rounding.hpp"
#include "report/record_writer.hpp"
#include "report/review_report.hpp"
#include "report/row_report.hpp"

namespace sluice {
namespace {

// A record by key, which keeps the texts that were made for it.
class FlatRecord {
public:
    void put(std::string_view key, const Datum& datum) { entries_.emplace_back(key, datum); }
    void put_text(std::string_view key, std::string text) {
        put(key, text_or_null(texts_.emplace_back(std::move(text))));
    }
    void put_number(std::string_view key, Maybe number) { put(key, number_or_null(number)); }

    void add_keys_to(std::vector<std::string>& keys) const {
        for (const auto& [key, datum] : entries_) {
            if (!is_listed(keys, key)) keys.push_back(key);
        }
    }

    std::vector<Datum> data_for(const std::vector<std::string>& keys) const {
        std::vector<Datum> data(keys.size());
        for (const auto& [key, datum] : entries_)
            data.at(static_cast<std::size_t>(std::find(keys.begin(), keys.end(), key) - keys.begin())) = datum;
        return data;
    }

private:
    std::vector<std::pair<std::string, Datum>> entries_;
    std::deque<std::string> texts_;
};

std::string hours_key(Diagnosis::Kind kind) {
    return fmt::format("{}_gpu_hours", text_of(cause_for(kind)).word);
}

template <class Judged>
void put_finding(const Judged& review, FlatRecord& record) {
    record.put("earlier_runs", review.earlier_runs);
    record.put("finding", text_of(review.cause).word);
    record.put("finding_text", text_or_null(review.sentence));
    record.put_text("sbatch", join(review.sbatch, "\n"));
}

void put_review(const JobReview& review, FlatRecord& record) {
    const Row& row = review.job.row;
    record.put("kind", std::string_view{"job"});
    for (const Col column : columns_for(ColumnSpec::listed)) record.put(spec_of(column).name, datum_of(row, column));
    // This one falls back on Submit.
    record.put_number("wait_seconds", review.job.wait_s());
    const Maybe live_ms = review.live.cpu_ms;
    record.put("cpu_seconds_so_far",
               live_ms ? Datum{ratio(*live_ms + row[col::total_cpu_ms].value_or(0), 1000)} : Datum{});
    const Maybe live_bytes = review.live.memory_bytes;
    record.put_number("memory_bytes_so_far", live_bytes ? std::max(live_bytes, row[col::steps_memory_bytes]) : Maybe{});
    put_finding(review, record);
    std::vector<std::string_view> words;
    std::vector<std::string> remedies;
    for (const Diagnosis& each : review.job.details.diagnoses) {
        words.push_back(text_of(cause_for(each.kind)).word);
        remedies.push_back(as_sentence(each.clause()) + " " + each.remedy());
    }
    record.put_text("diagnoses", join(words, " "));
    record.put_text("diagnoses_text", join(remedies, "\n"));
    for (const Diagnosis::Kind kind : all_diagnoses) {
        const Diagnosis* found = find_diagnosis(review.job.details.diagnoses, kind);
        record.put(hours_key(kind), found ? Datum{ratio(found->gpu_s, 3600)} : Datum{});
    }
}

void put_states(const GroupReview& group, FlatRecord& record) {
    std::int64_t others = group.jobs;
    for (const std::string_view state : {"PENDING", "RUNNING", "COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY",
                                         "CANCELLED", "NODE_FAIL", "PREEMPTED"}) {
        const auto found = group.states.find(state);
        const std::int64_t count = found == group.states.end() ? 0 : found->second;
        record.put("jobs_" + lower(state), count);
        others -= count;
    }
    record.put("jobs_other", others);
}

void put_measures(const GroupReview& group, FlatRecord& record) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, all_measures.size()> names{
        {{"wait", "seconds"},
         {"elapsed", "seconds"},
         {"cpu_efficiency", "pct"},
         {"memory_used", "bytes"},
         {"gpu_utilization", "pct"},
         {"gpu_memory_used", "bytes"}}};
    for (const GroupMeasure measure : all_measures) {
        const auto& [name, unit] = names.at(static_cast<std::size_t>(measure));
        const Distribution& values = group[measure];
        record.put(fmt::format("{}_jobs", name), values.jobs);
        for (const auto& [statistic, value] : {std::pair{"least", to_real(values.least)},
                                               {"median", values.median},
                                               {"p95", values.p95},
                                               {"greatest", to_real(values.greatest)}}) {
            record.put(fmt::format("{}_{}_{}", name, statistic, unit),
                       values.jobs > 0 ? Datum{unit == "pct" ? value / percent_ppm : value} : Datum{});
        }
    }
    record.put("gpu_is_upper_bound", group.gpu_is_upper_bound);
}

void put_review(const GroupReview& group, FlatRecord& record) {
    record.put("kind", std::string_view{group.array ? "array" : "name"});
    record.put("cluster", text_or_null(group.cluster));
    record.put_text("job_id", group.array ? fmt::to_string(*group.array) : "");
    record.put("job_name", text_or_null(group.name));
    record.put("user", text_or_null(group.user));
    record.put("jobs", group.jobs);
    put_states(group, record);
    put_measures(group, record);
    std::vector<std::string> odd;
    for (const auto& [cause, sample] : group.causes) {
        if (group.is_odd(cause)) odd.insert(odd.end(), sample.ids.begin(), sample.ids.end());
    }
    for (const Outlier& job : group.outliers) {
        if (!is_listed(odd, job.id)) odd.push_back(job.id);
    }
    record.put_text("odd_jobs", join(odd, " "));
    put_finding(group, record);
    for (const Diagnosis::Kind kind : all_diagnoses) {
        const auto found = group.diagnoses.find(kind);
        const bool is_found = found != group.diagnoses.end();
        record.put_number(fmt::format("{}_jobs", text_of(cause_for(kind)).word),
                          is_found ? found->second.count : Maybe{});
        record.put(hours_key(kind), is_found ? Datum{ratio(found->second.gpu_s, 3600)} : Datum{});
    }
}

}  // namespace

void write_review_records(std::span<const Review> reviews, Format format, Output& output) {
    const auto fill = [](const Review& review, FlatRecord& record) {
        std::visit([&](const auto& each) { put_review(each, record); }, review);
    };
    const auto is_job = [](const Review& review) { return std::holds_alternative<JobReview>(review); };
    std::vector<std::string> keys;
    const auto add_keys = [&](const Review& blank) {
        FlatRecord record;
        fill(blank, record);
        record.add_keys_to(keys);
    };
    if (std::any_of(reviews.begin(), reviews.end(), is_job)) add_keys(JobReview{});
    if (reviews.empty() || !std::all_of(reviews.begin(), reviews.end(), is_job)) add_keys(GroupReview{});
    RecordWriter writer{format, keys, output};
    for (const Review& review : reviews) {
        FlatRecord record;
        fill(review, record);
        writer.add(record.data_for(keys));
    }
    writer.finish();
}

}  // namespace sluice
