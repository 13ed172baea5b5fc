// Memory that stays held on an idle GPU which has no job, pod or process.
#include <algorithm>
#include <map>

#include "alerts/gpu/watched_gpus.hpp"
#include "alerts/kind.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

using enum Column::Kind;

// A GPU's least use is taken for the driver's and the desktop's, up to this. Any more was held all along.
constexpr std::int64_t most_overhead_bytes = 1536 * mebibyte;

struct Orphan {
    const GpuState* gpu;
    std::int64_t since;
};

std::string command_for(const GpuState& gpu) {
    return gpu.minor_number ? fmt::format("fuser -v /dev/nvidia{}", *gpu.minor_number) : "fuser -v /dev/nvidia*";
}

class OrphanedGpuMemory final : public Alert {
public:
    explicit OrphanedGpuMemory(const AlertSetup& setup) : Alert{setup} {
        where(has_gpus());
        counts_in_group([](const Job& job) { return std::string{job.id_text}; });
        if (!context().filter.is_empty() || !filter().is_empty()) jobs_ = list({});
    }

    GroupList finalists(const GroupList& groups) const override { return jobs_ ? groups : GroupList{}; }

    void judge(const GroupList& groups, Finding& finding) const override {
        const WatchedGpus watched{context(), scope(), filter()};
        std::set<std::string_view> filtered_jobs;
        for (const Group& user : finalists(groups)) {
            for (const KeptJob& job : user[*jobs_]) filtered_jobs.insert(job.id);
        }
        std::vector<Orphan> orphans;
        std::int64_t unproven = 0;
        for (const GpuState* gpu : watched.gpus()) {
            if (!holds_memory(*gpu) || gpu->job_is_running || scope().excludes(gpu->user)) continue;
            if (!filtered_jobs.contains(gpu->job) && !watched.admits_without_job(gpu->user)) continue;
            const Maybe since =
                std::max({gpu->held_since, gpu->labelled_until, gpu->process_until, gpu->jobs_until, watched.start()});
            if (real_of(gpu->last_seen - *since) < 60 * number("min_minutes") || gpu->last_seen == since) continue;
            // A GPU counts as ownerless only if its owner would be visible: its samples have carried labels before, or
            // accounting has its node's jobs up to now.
            if (gpu->labelled_until || (gpu->jobs_until && watched.jobs_reach(gpu->last_seen))) {
                orphans.push_back({gpu, *since});
            } else {
                ++unproven;
            }
        }
        for (const std::string& job : traced_keys()) {
            const auto is_its = [&](const Orphan& orphan) { return orphan.gpu->job == job; };
            checks_of(job).that("it was the last job on a GPU with orphaned memory",
                                "it left no orphaned memory that was seen on a GPU",
                                std::any_of(orphans.begin(), orphans.end(), is_its));
        }
        finding.table = table(orphans);
        finding.why_empty = watched.why_empty("no GPU holds memory without an owner");
        if (unproven > 0) {
            finding.notes.push_back(fmt::format(
                "Idle with memory held, but neither labels nor accounting tell whose: {}.", count_of(unproven, "GPU")));
            finding.why_empty += fmt::format("; on {} with memory held, neither labels nor accounting tell whose it is",
                                             count_of(unproven, "idle GPU"));
        }
        if (!orphans.empty())
            finding.notes.emplace_back("Run the command as root on that node. sluice ends no process.");
        if (needs_letters()) write_letters(orphans, finding);
    }

private:
    bool holds_memory(const GpuState& gpu) const {
        if (!gpu.held_since || gpu.drives_display) return false;
        const std::int64_t overhead_bytes = std::min(*gpu.least_bytes, most_overhead_bytes);
        return ratio(*gpu.used_bytes - overhead_bytes, mebibyte) >= number("min_memory_mib");
    }

    // The job certainly had the GPU, and the memory came while it ran. A job that found the memory already held is not
    // to blame.
    bool is_left_over(const GpuState& gpu) const {
        return gpu.job_had_it && gpu.filled_since > gpu.first_seen && gpu.filled_since >= gpu.job_start &&
               gpu.filled_since <= gpu.jobs_until;
    }

    void write_letters(const std::vector<Orphan>& orphans, Finding& finding) const {
        std::map<std::string, std::vector<Orphan>> by_user;
        for (const Orphan& orphan : orphans) {
            const GpuState& gpu = *orphan.gpu;
            if (is_left_over(gpu) && !gpu.user.empty() && WatchedGpus::is_fresh(gpu.last_seen, context()))
                by_user[gpu.user].push_back(orphan);
        }
        for (const auto& [user, own] : by_user) {
            const Table rows = table(own);
            Letter& letter = finding.letters.emplace_back(letter_to(
                user, join(finding.partitions, ","), rows.without({"user", "last_pod", "next_step", "emails"})));
            letter.tags["JOBID"] = own.front().gpu->job;
            letter.remark.change = "stop all processes when a job ends";
            letter.remark.statement = fmt::format(
                "Job {} has ended, but a GPU on {} still holds its memory{}, so the next job may not fit. Make the "
                "script wait for, or stop, whatever it starts.",
                own.front().gpu->job, own.front().gpu->node,
                own.size() > 1 ? fmt::format(" ({} GPUs are in that state after your jobs)", own.size()) : "");
            letter.log_rows = log_rows_of(rows, {"Last-Job=JobID", "Node", "GPU", "MiB", "Hours"});
        }
    }

    Table table(const std::vector<Orphan>& orphans) const {
        Table table{{{"node", "Node"},
                     {"gpu", "GPU"},
                     {"memory_mib", "MiB", integer},
                     {"since", "Since"},
                     {"since_epoch", "", hidden},
                     {"last_seen_epoch", "", hidden},
                     {"hours", "Hours", real},
                     {"last_job_id", "Last-Job"},
                     {"last_job_left_it", "", hidden},
                     {"user", "User"},
                     {"last_pod", "Last-Pod"},
                     {"next_step", "Next-Step"},
                     {"emails", "Emails"}}};
        for (const auto& [gpu, since] : orphans) {
            const bool has_job = !gpu->job.empty();
            table.rows.push_back({{gpu->node},
                                  {gpu->gpu},
                                  whole_cell(ratio(*gpu->used_bytes, mebibyte)),
                                  {context().zone.iso(since)},
                                  {since},
                                  {gpu->last_seen},
                                  tenths_cell(ratio(gpu->last_seen - since, hour_s)),
                                  has_job ? Cell{gpu->job, gpu->job + (is_left_over(*gpu) ? "" : "?")} : Cell{},
                                  has_job ? Cell{is_left_over(*gpu)} : Cell{},
                                  name_cell(gpu->user),
                                  name_cell(gpu->pod),
                                  {command_for(*gpu)},
                                  {}});
        }
        return table;
    }

    std::optional<JobList> jobs_;  // those that pass the filters, if there are any
};

}  // namespace

AlertKind orphaned_gpu_memory() {
    return {.flag = "orphaned-gpu-memory",
            .help = "Memory held on GPUs that have no job or process",
            .title = "GPU Memory Held Without an Owner",
            .log_folder = "orphaned_gpu_memory",
            .chart_title = "ORPHANED GPU MEMORY",
            .options = {{"min_memory_mib", Option::Type::number, "1024"}, {"min_minutes", Option::Type::number, "15"}},
            .is_from_jds = false,
            .watches_gpus = true,
            .is_about_gpu_jobs = true,
            .wasted = Wasted::gpu,
            .tags = {{"JOBID"}},
            .make = make_alert<OrphanedGpuMemory>};
}

}  // namespace sluice
