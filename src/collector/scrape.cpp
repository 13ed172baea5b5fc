#include "collector/scrape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"

namespace sluice {
namespace {

void fill(Maybe& target, Maybe value) {
    if (!target) target = value;
}

template <class T>
void add_once(std::vector<T>& list, T item) {
    if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(std::move(item));
}

// nvidia_gpu_exporter leaves out the "GPU-", and DCGM gives every instance its card's UUID.
std::string identity_of(const GpuEntry& gpu) {
    const std::size_t dot = std::min(gpu.key.find('.'), gpu.key.size());
    return lower(std::string_view{gpu.uuid}.substr(gpu.uuid.starts_with("GPU-") ? 4 : 0)) +
           (gpu.uuid.starts_with("MIG-") ? "" : gpu.key.substr(dot));
}

GpuEntry* same_gpu(std::span<GpuEntry> known, const GpuEntry& gpu) {
    for (GpuEntry& each : known) {
        if (!gpu.uuid.empty() && identity_of(each) == identity_of(gpu)) return &each;
    }
    for (GpuEntry& each : known) {
        const bool differs = !each.uuid.empty() && !gpu.uuid.empty() && !contains(gpu.key, ".");
        if (each.key == gpu.key && !differs) return &each;
    }
    return nullptr;
}

void merge(GpuEntry& into, GpuEntry&& from) {
    if (into.uuid.empty()) into.uuid = std::move(from.uuid);
    if (into.jobs.empty()) into.jobs = std::move(from.jobs);
    if (into.pods.empty()) into.pods = std::move(from.pods);
    fill(into.minor_number, from.minor_number);
    fill(into.process_bytes, from.process_bytes);
    GpuFigures{from}.complete(into);
}

void add_gpu(GpuEntry gpu, std::size_t earlier, std::vector<GpuEntry>& gpus) {
    if (GpuEntry* known = same_gpu(std::span{gpus}.first(earlier), gpu)) return merge(*known, std::move(gpu));
    // One exporter's index can be another's minor number.
    const bool is_taken = std::any_of(gpus.begin(), gpus.end(), [&](auto& each) { return each.key == gpu.key; });
    if (is_taken && !gpu.uuid.empty()) gpu.key = gpu.uuid;
    gpus.push_back(std::move(gpu));
}

}  // namespace

GpuEntry Scrape::Gpu::completed() {
    if (const Maybe index = figures[Measure::gpu_index]; index && entry.key == entry.uuid)
        entry.key = std::to_string(*index);
    if (const Maybe job = figures.gauge_job(); job && entry.jobs.empty()) entry.jobs.push_back(std::to_string(*job));
    figures.complete(entry);
    return std::move(entry);
}

void Scrape::give_up(GapCause cause, std::string detail) {
    if (!gap_) gap_ = {source_, cause, std::move(detail)};
}

void Scrape::check_limit(std::size_t count, std::size_t limit, std::string_view what) {
    if (count > limit) give_up(GapCause::too_large, fmt::format("more than the limit of {} {}", limit, what));
}

bool Scrape::take(std::string_view piece) {
    check_limit(bytes_ += piece.size(), max_scrape_bytes, "bytes");
    while (!piece.empty() && !gap_) {
        const bool ends_line = contains(piece, "\n");
        line_ += take_until(piece, '\n');
        check_limit(line_.size(), max_scrape_line_bytes, "bytes in a line");
        if (!ends_line) break;
        take_whole_line(line_);
        line_.clear();
    }
    return !gap_;
}

void Scrape::take_whole_line(std::string_view line) {
    ++lines_;
    line = trim(without_bom(line));
    if (line.empty() || line[0] == '#') return;
    check_limit(++series_, max_scrape_series, "series");
    const auto about = [&](std::string_view reason) {
        return fmt::format("line {}: {} {}", lines_, excerpt(line), reason);
    };
    const auto sample = parse_sample(line);
    if (!sample) {
        const std::string_view name = metric_name_in(line);
        if (name.empty() || table_.find(name)) return give_up(GapCause::rubbish, about("is not a sample"));
        if (first_bad_line_.empty()) first_bad_line_ = about("is not a sample");
        return;
    }
    is_of_cgroups_ |= is_of_cgroup_exporter(sample->name);
    const Metric* metric = table_.find(sample->name);
    if (!metric) return;
    const auto labels = parse_labels(sample->labels, sample->name);
    if (!labels) return give_up(GapCause::rubbish, about("has malformed labels"));
    if (!sample->time.empty() && sample->time.find_first_not_of("0123456789.e+") != std::string_view::npos)
        return give_up(GapCause::rubbish, about("goes on after its value"));
    if (!take_sample(*metric, *labels, *sample)) give_up(GapCause::rubbish, about("names no GPU"));
}

// False if it should name a GPU and does not.
bool Scrape::take_sample(const Metric& metric, const Labels& labels, const Exposed& sample) {
    const Measure measure = measure_of(metric, labels);
    const SeriesRole role = role_of(measure, labels);
    const Maybe value = metric.value_of(sample.number);
    if (role == SeriesRole::exporter_error && value > 0)
        give_up(GapCause::exporter_error, fmt::format("it reports {} {}", sample.name, *value));
    if (role == SeriesRole::cgroup_figure) take_cgroup(labels, measure, value);
    if (role == SeriesRole::gpu_owner && sample.number > 0) take_owner(labels);
    if (role != SeriesRole::gpu_figure && role != SeriesRole::gpu_name) return true;
    if (labels.gpu_key().empty()) return false;
    Gpu& gpu = take_gpu(labels);
    if (role == SeriesRole::gpu_figure) gpu.figures.add(measure, gpu_value(gpu, metric, sample.number));
    return true;
}

void Scrape::take_owner(const Labels& labels) {
    const std::string name = labels.shared_name();
    check_limit(std::max(name.size(), labels.job.size()), max_label_bytes, "bytes in a label");
    std::vector<std::string>& jobs = owners_[name];
    add_once(jobs, std::string{labels.job});
    check_limit(owners_.size(), max_scrape_gpus, "GPUs");
    check_limit(jobs.size(), max_gpu_owners, "jobs and pods on a GPU");
}

void Scrape::take_owners_from(const Scrape& other) {
    if (other.gap_) return;
    for (auto& [place, gpu] : gpus_) {
        const auto found = other.owners_.find(gpu.shared_name);
        if (found == other.owners_.end() || !gpu.entry.jobs.empty() || gpu.figures.gauge_job()) continue;
        gpu.entry.jobs = found->second;
        std::sort(gpu.entry.jobs.begin(), gpu.entry.jobs.end());
    }
}

// A 1 is 1% or 100%, as the GPU's earlier values showed. Percentages are whole, so a fraction shows a new version.
Maybe Scrape::gpu_value(const Gpu& gpu, const Metric& metric, double number) {
    if (!metric.may_be_percent) return metric.value_of(number);
    if (metric.shows_percent(number) && in_percent_.size() < max_scrape_gpus) in_percent_.insert(gpu.entry.key);
    if (number > 0 && number < 1) in_percent_.erase(gpu.entry.key);
    const bool is_percent = metric.shows_percent(number) || in_percent_.contains(gpu.entry.key);
    return metric.value_of(is_percent ? number / 100 : number);
}

// Two UUIDs are never one GPU, so one whose number is taken goes by its UUID.
const std::string& Scrape::place_of(GpuEntry& gpu) const {
    if (gpu.uuid.empty() || contains(gpu.key, ".")) return gpu.key;
    for (const auto& [place, known] : gpus_) {
        if (known.entry.uuid == gpu.uuid && !contains(place, ".")) return place;
    }
    const auto holder = gpus_.find(gpu.key);
    if (holder != gpus_.end() && !holder->second.entry.uuid.empty()) gpu.key = gpu.uuid;
    return gpu.key;
}

Scrape::Gpu& Scrape::take_gpu(const Labels& labels) {
    const std::string key = labels.gpu_key();
    check_limit(std::max({key.size(), labels.uuid.size(), labels.serial.size(), labels.job.size(), labels.pod.size(),
                          labels.pod_namespace.size()}),
                max_label_bytes, "bytes in a label");
    // One metric's index can be another's minor number, so the UUID tells first which GPU is meant.
    GpuEntry named;
    named.key = key;
    named.uuid = labels.uuid;
    Gpu& gpu = gpus_[place_of(named)];
    GpuEntry& entry = gpu.entry;
    if (entry.key.empty()) entry.key = named.key;
    if (entry.uuid.empty()) entry.uuid = labels.uuid;
    if (gpu.shared_name.empty()) gpu.shared_name = labels.shared_name();
    fill(entry.minor_number, labels.gpu_minor());
    // Each job or pod that shares a GPU repeats all of its series.
    if (!labels.job.empty()) add_once(entry.jobs, std::string{labels.job});
    if (!labels.pod.empty()) add_once(entry.pods, {std::string{labels.pod_namespace}, std::string{labels.pod}});
    check_limit(gpus_.size(), max_scrape_gpus, "GPUs");
    check_limit(entry.jobs.size() + entry.pods.size(), max_gpu_owners, "jobs and pods on a GPU");
    return gpu;
}

void Scrape::take_cgroup(const Labels& labels, Measure measure, Maybe value) {
    const std::string_view job = labels.cgroup_job();
    if (job.empty()) return;
    check_limit(job.size(), max_label_bytes, "bytes in a label");
    CgroupEntry& entry = cgroups_[std::string{job}];
    entry.job = job;
    if (measure == Measure::cgroup_cpu_time) fill(entry.cpu_ms, value);
    if (CpuTimeParts::is_part(measure)) fill(entry.cpu_ms, cpu_parts_[entry.job].add(measure, value));
    if (measure == Measure::cgroup_cpus) fill(entry.cpus, value);
    if (measure == Measure::cgroup_rss)
        fill(labels.has_cache_in_rss() ? entry.rss_and_cache_bytes : entry.rss_bytes, value);
    if (measure == Measure::cgroup_cache) fill(entry.cache_bytes, value);
    if (measure == Measure::cgroup_error && value > 0) entry.error = value;
    if (measure == Measure::cgroup_shmem) fill(entry.shmem_bytes, value);
    if (measure == Measure::cgroup_limit) fill(entry.limit_bytes, value);
    check_limit(cgroups_.size(), max_scrape_cgroups, "jobs");
}

void Scrape::end(bool is_known_whole) {
    if (!gap_ && !line_.empty()) {
        take_whole_line(line_);
        if (!is_known_whole) give_up(GapCause::rubbish, "the answer ends in the middle of a line");
    }
    take_owners_from(*this);
    if (gpus_.empty() && cgroups_.empty() && !is_of_cgroups_) {
        if (!first_bad_line_.empty()) give_up(GapCause::rubbish, first_bad_line_);
        give_up(GapCause::empty, "it serves no metric that the table knows; see --metric");
    }
}

void Scrape::add_to(SpoolRecord& record) {
    if (gap_) {
        // It may come back as another version, and to take 100% for 1% would accuse a job.
        in_percent_.clear();
        return record.gaps.push_back(std::move(*gap_));
    }

    const std::size_t earlier = record.gpus.size();
    for (auto& [key, gpu] : gpus_) add_gpu(gpu.completed(), earlier, record.gpus);
    // An exporter prints zeros beside its error.
    for (auto& [job, cgroup] : cgroups_) {
        if (cgroup.error) cgroup = {job, {}, {}, {}, {}, {}, {}, {}, cgroup.error};
    }
    for (CgroupEntry& known : record.cgroups) {
        const auto found = cgroups_.find(known.job);
        if (found == cgroups_.end()) continue;
        for (const auto member :
             {&CgroupEntry::cpu_ms, &CgroupEntry::cpus, &CgroupEntry::rss_bytes, &CgroupEntry::shmem_bytes,
              &CgroupEntry::limit_bytes, &CgroupEntry::cache_bytes, &CgroupEntry::rss_and_cache_bytes}) {
            fill(known.*member, found->second.*member);
        }
        if (!found->second.error) known.error.reset();
        cgroups_.erase(found);
    }
    for (auto& [job, cgroup] : cgroups_) record.cgroups.push_back(std::move(cgroup));
}

}  // namespace sluice
