#include "app/init/draft.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "actions/mail/message.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

using DraftKeys = std::vector<DraftKey>;

struct Recipe {
    std::string_view flag;
    std::int64_t least_nodes;  // above 0, it needs their shape
    DraftKeys (*keys)(const CommonShape&);

    bool is_for_gpus() const { return kind_of(flag).is_about_gpu_jobs; }
};

DraftKey tuned(std::string key, double lowest, std::string comment) {
    return {std::move(key), "", std::move(comment), lowest};
}

DraftKey stated(std::string key, std::int64_t value, std::string comment = {}) {
    return {std::move(key), fmt::to_string(value), std::move(comment)};
}

DraftKeys idle_gpu_keys(const CommonShape& /*node*/) {
    return {tuned("gpu_hours_threshold_user", 20, "mail from this many idle GPU-hours a week"),
            stated("gpu_hours_threshold_admin", 10, "report from this many")};
}

DraftKeys low_gpu_keys(const CommonShape& /*node*/) {
    return {stated("eff_thres_pct", 25, "mail users at or below this efficiency"),
            tuned("absolute_thres_hours", 20, "who held this many GPU-hours"), stated("eff_target_pct", 50)};
}

DraftKeys gpu_memory_keys(const CommonShape& node) {
    const std::int64_t share = std::max<std::int64_t>(1, node.memory_gib / node.gpus);
    return {stated("cores_per_node", node.cpus),
            stated("gpus_per_node", node.gpus),
            stated("cpu_mem_per_node", node.memory_gib, "GB"),
            stated("cpu_mem_per_gpu_target", share),
            stated("cpu_mem_per_gpu_limit", share * 3 / 2, "flag jobs above this"),
            {"mem_eff_thres", "0.35", "that used less than this share"},
            tuned("gpu_hours_threshold", 40, "")};
}

DraftKeys gpu_core_keys(const CommonShape& node) {
    const std::int64_t share = std::max<std::int64_t>(1, node.cpus / node.gpus);
    return {stated("cores_per_node", node.cpus),
            stated("gpus_per_node", node.gpus),
            stated("cores_per_gpu_target", share),
            stated("cores_per_gpu_limit", share * 3 / 2, "flag jobs above this"),
            stated("cpu_eff_threshold", 35, "whose CPU efficiency was at most this"),
            tuned("gpu_hours_threshold", 40, "")};
}

DraftKeys gpu_spread_keys(const CommonShape& node) {
    return {stated("gpus_per_node", node.gpus), tuned("min_run_time", 120, "minutes")};
}

DraftKeys idle_node_keys(const CommonShape& /*node*/) {
    return {tuned("cpu_hours_threshold", 200, "mail from this many CPU-hours a week on idle nodes")};
}

DraftKeys memory_keys(const CommonShape& /*node*/) {
    return {tuned("tb_hours_threshold", 10, "mail users who left more than this unused"),
            {"ratio_threshold", "0.2", "and used at most this share"},
            {"mean_ratio_threshold", "0.2"},
            {"median_ratio_threshold", "0.2"}};
}

DraftKeys low_cpu_keys(const CommonShape& /*node*/) {
    return {stated("eff_thres_pct", 40, "mail users at or below this efficiency"),
            tuned("absolute_thres_hours", 200, "who held this many CPU-hours"), stated("eff_target_pct", 85)};
}

DraftKeys serial_keys(const CommonShape& /*node*/) {
    return {tuned("cpu_hours_threshold", 200, "wasted by jobs that used one of their cores"), {"lower_ratio", "0.85"}};
}

DraftKeys cpu_spread_keys(const CommonShape& node) {
    return {stated("cores_per_node", node.cpus),
            stated("mem_per_node", node.memory_gib, "GB"),
            {"cores_fraction", "0.5", "flag jobs with less than this share of each node"},
            {"safety_fraction", "0.2"},
            tuned("min_run_time", 120, "minutes")};
}

constexpr std::array recipes{
    Recipe{"zero-util-gpu-hours", 0, idle_gpu_keys},
    Recipe{"low-gpu-efficiency", 0, low_gpu_keys},
    Recipe{"too-much-cpu-mem-per-gpu", 1, gpu_memory_keys},
    Recipe{"too-many-cores-per-gpu", 1, gpu_core_keys},
    Recipe{"multinode-gpu-fragmentation", 2, gpu_spread_keys},
    Recipe{"zero-cpu-utilization", 0, idle_node_keys},
    Recipe{"excess-cpu-memory", 0, memory_keys},
    Recipe{"low-cpu-efficiency", 0, low_cpu_keys},
    Recipe{"serial-allocating-multiple", 0, serial_keys},
    Recipe{"multinode-cpu-fragmentation", 2, cpu_spread_keys},
};

bool suits(const Recipe& recipe, const SitePartition& partition) {
    if (recipe.is_for_gpus() ? !partition.has_gpus() : !partition.has_cpu_jobs()) return false;
    if (recipe.least_nodes == 0) return true;
    // With one GPU to a node, no job can crowd out another.
    return partition.shape && partition.nodes >= recipe.least_nodes &&
           (!recipe.is_for_gpus() || partition.shape->gpus > 1);
}

// The measure that the alert needs, if there were jobs and none had it.
std::string lacking_measure(const Recipe& recipe, const std::vector<const SitePartition*>& partitions) {
    const std::string_view needs = kind_of(recipe.flag).needs;
    const auto measured = needs == needs_gpu_use   ? &PartitionJobs::with_gpu_use
                          : needs == needs_cpu_use ? &PartitionJobs::with_cpu_use
                                                   : &PartitionJobs::with_memory_use;
    std::int64_t jobs = 0;
    for (const SitePartition* partition : partitions) {
        if (partition->ran.*measured > 0) return "";
        jobs += recipe.is_for_gpus() ? partition->ran.gpu_jobs : partition->ran.jobs;
    }
    if (jobs == 0) return "";
    return needs == needs_gpu_use ? "GPU use" : needs == needs_cpu_use ? "CPU use" : "memory use";
}

// A section for the partitions of a cluster that are alike, and then one for the clusters in which those are the same.
void add_drafts(const Recipe& recipe, const std::vector<SitePartition>& partitions, bool states_threads,
                std::vector<DraftSection>& sections) {
    using Likeness = std::pair<CommonShape, Maybe>;
    const bool minds_threads = states_threads && kind_of(recipe.flag).needs == needs_cpu_use;
    std::map<std::pair<std::string, Likeness>, std::vector<const SitePartition*>> alike;
    for (const SitePartition& each : partitions) {
        if (!suits(recipe, each)) continue;
        const Likeness likeness{recipe.least_nodes > 0 ? *each.shape : CommonShape{},
                                minds_threads ? each.threads : Maybe{}};
        alike[{each.ran.cluster, likeness}].push_back(&each);
    }
    std::map<std::tuple<Likeness, std::vector<std::string>, std::string, bool>, std::size_t> places;
    for (const auto& [key, members] : alike) {
        const auto& [cluster, likeness] = key;
        DraftSection draft{
            std::string{recipe.flag}, {}, {}, recipe.keys(likeness.first), lacking_measure(recipe, members)};
        for (const SitePartition* member : members) draft.partitions.push_back(member->ran.partition);
        draft.trusts_shape = recipe.least_nodes > 0;
        if (likeness.second) draft.keys.push_back(stated("threads_per_core", *likeness.second));
        const bool is_mixed = !recipe.is_for_gpus() && std::ranges::any_of(members, &SitePartition::has_gpus);
        if (is_mixed) draft.keys.push_back({"where", "gpus<1", "a GPU job is judged by its GPUs"});
        const auto [place, is_new] =
            places.try_emplace({likeness, draft.partitions, draft.lack, is_mixed}, sections.size());
        if (is_new) sections.push_back(std::move(draft));
        sections[place->second].clusters.push_back(cluster);
    }
}

const DraftKeys& common_keys() {
    static const DraftKeys keys{stated("min_run_time", 30, "minutes; shorter jobs do not count"),
                                stated("num_top_users", 1000, "the thresholds decide, and not a user's rank")};
    return keys;
}

std::string value_at_step(const DraftKey& key, std::size_t step) {
    return key.lowest > 0 ? fmt::format("{:.0f}", key.lowest * threshold_steps.at(step)) : key.value;
}

// In quotes, unless no reader of YAML could take it for anything but text.
std::string yaml_text(const std::string& text) {
    static const std::vector<std::string> words{"null", "true", "false", "yes", "no", "on", "off", "y", "n"};
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
    if (!text.empty() && is_letter(text.front()) && std::ranges::all_of(text, is_plain) &&
        !is_listed(words, lower(text)))
        return text;
    std::string escaped = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') escaped += '\\';
        escaped += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02x}", int{c}) : std::string{c};
    }
    return escaped + '"';
}

std::string yaml_list(std::vector<std::string> names, bool may_be_bare) {
    for (std::string& name : names) name = yaml_text(name);
    return names.size() == 1 && may_be_bare ? names.front() : "[" + join(names, ", ") + "]";
}

std::string section_line(const DraftKey& key, std::size_t step) {
    const std::string line = fmt::format("  {}: {}", key.key, value_at_step(key, step));
    return (key.comment.empty() ? line : fmt::format("{:<34} # {}", line, key.comment)) + "\n";
}

std::string top_level_text(const DraftSite& site) {
    return fmt::format(R"(# Written by sluice init. Every key is in docs/configuration.md and docs/alerts.md.
# {}
# No section here cancels jobs; docs/cancelling.md tells how to add one.

sender: {}
email-domain-name: {}  # follows a user's name in their address
report-emails: {}  # who gets the tables with --report
one-letter-per-user: true
violation-logs-path: {}  # who was mailed, and when
{}
{})",
                       site.basis, yaml_text(site.sender), yaml_text("@" + site.domain),
                       yaml_list({std::string{bare_address(site.sender)}}, false), yaml_text(site.history_folder),
                       site.smtp_server.empty()
                           ? "# smtp-server: smtp.example.org  # without it, mail goes to port 25 of this machine"
                           : "smtp-server: " + yaml_text(site.smtp_server),
                       site.threads ? fmt::format("threads-per-core: {}\n", *site.threads) : "");
}

}  // namespace

AlertSection DraftSection::at_step(std::size_t trial_step, const std::string& name) const {
    Section section{"", 0, name, kind_of(flag).all_options()};
    section.set("cluster", {clusters});
    section.set("partitions", {partitions});
    if (trusts_shape) section.set("trust_node_shape", {{"true"}});
    for (const DraftKeys* list : {&common_keys(), &keys}) {
        for (const DraftKey& key : *list) section.set(key.key, {{value_at_step(key, trial_step)}});
    }
    return {flag, std::move(section)};
}

std::vector<DraftSection> draft_sections(const std::vector<SitePartition>& partitions, bool states_threads) {
    std::vector<DraftSection> sections;
    for (const Recipe& recipe : recipes) add_drafts(recipe, partitions, states_threads, sections);
    return sections;
}

std::string config_text(const DraftSite& site, const std::vector<DraftSection>& sections) {
    const auto has_clusters_of_first = [&](const DraftSection& each) {
        return each.clusters == sections.front().clusters;
    };
    const bool share_clusters = !sections.empty() && std::ranges::all_of(sections, has_clusters_of_first);
    std::string text = top_level_text(site) + "\ndefaults:\n";
    if (share_clusters) text += section_line({"cluster", yaml_list(sections.front().clusters, true)}, 0);
    for (const DraftKey& key : common_keys()) text += section_line(key, 0);
    text += "  # excluded_users: [alice, bob]\n";
    std::map<std::string, int> numbers;
    for (const DraftSection& each : sections) {
        text += fmt::format("\n{}-{}:\n", each.flag, ++numbers[each.flag]);
        if (!each.lack.empty()) text += section_line({"enabled", "false", "no job's " + each.lack + " was known"}, 0);
        if (!share_clusters) text += section_line({"cluster", yaml_list(each.clusters, true)}, 0);
        text += section_line({"partitions", yaml_list(each.partitions, false)}, 0);
        for (const DraftKey& key : each.keys) text += section_line(key, each.step);
        if (each.trusts_shape)
            text += section_line({"trust_node_shape", "true", "from sinfo; the jobs do not confirm it"}, 0);
    }
    return text;
}

}  // namespace sluice
