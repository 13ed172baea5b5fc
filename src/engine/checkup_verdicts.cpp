#include "engine/checkup_verdicts.hpp"

#include <cstdlib>
#include <set>

#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::int64_t most_clock_offset_s = 5;

std::string_view name_of(Role role) {
    return role == Role::host ? "host" : "device";
}

void check_versions(const std::vector<RankFacts>& ranks, const Checker& checker) {
    std::set<std::string> others;
    for (const RankFacts& rank : ranks) {
        if (rank.mpi_version != ranks[0].mpi_version) others.insert(rank.node + " has " + rank.mpi_version);
    }
    if (others.empty()) return checker.ok(count_of(std::ssize(ranks), "rank") + " with " + ranks[0].mpi_version);
    checker.warn(fmt::format("rank 0 has {}, but {}", ranks[0].mpi_version, some_of(others)),
                 "install the same Open MPI on hosts and cards, and check the prefixes in the daemon wrapper");
}

void check_clocks(const std::vector<RankFacts>& ranks, const Checker& checker) {
    std::map<std::string, std::int64_t> wrong_us;
    for (const RankFacts& rank : ranks) {
        if (std::abs(rank.clock_offset_us) - rank.clock_error_us > most_clock_offset_s * 1'000'000)
            wrong_us.try_emplace(rank.node, rank.clock_offset_us);
    }
    for (const auto& [node, offset_us] : wrong_us) {
        checker.fail(fmt::format("the clock of {} is {} s {} rank 0's", node,
                                 (std::abs(offset_us) + 500'000) / 1'000'000, offset_us > 0 ? "ahead of" : "behind"),
                     "run chrony or another NTP client there; samples go to jobs by their time");
    }
    if (wrong_us.empty()) checker.ok(fmt::format("every clock is within {} s of rank 0's", most_clock_offset_s));
}

void check_card(const RankFacts& rank, const Checker& checker) {
    const Card& card = rank.card;
    const std::string subject = fmt::format("the {} {} {}", card.model, card.is_arm_side ? "at" : "in", rank.node);
    const std::string query =
        fmt::format("as root, run mlxconfig -d {} -e q", card.pci_address.empty() ? "DEVICE" : card.pci_address);
    const std::string remedy = query +
                               "; for DPU mode, set INTERNAL_CPU_MODEL to EMBEDDED_CPU and "
                               "INTERNAL_CPU_OFFLOAD_ENGINE to ENABLED, and power-cycle the host";
    switch (card.mode) {
        case CardMode::dpu: return checker.ok(subject + " is in DPU mode");
        case CardMode::unknown:
            if (!card.is_arm_side) return checker.skip(subject + " does not show its mode to the host; " + query);
            return checker.warn(
                subject +
                    " has no interface pf0hpf, so its mode is unknown, and the collector counts no traffic by default",
                query + "; in DPU mode, give the host's representor to the collector's --port");
        case CardMode::separated:
            return checker.warn(subject + " is in separated mode, so it cannot count its host's traffic", remedy);
        case CardMode::nic:
            return checker.warn_or_fail(card.is_arm_side,
                                        subject + " is in NIC mode, which is not fit for a device rank", remedy);
    }
}

void check_files(const RankFacts& rank, const Checker& files) {
    const TelemetrySurvey& survey = rank.telemetry;
    const std::string place = rank.role == Role::device ? "on " + rank.node + ": " : "";
    for (const std::string& problem : survey.problems)
        files.fail(place + problem, "mend or move that file, or correct --telemetry");
    for (const std::string& gap : survey.gaps)
        files.warn("the collector's last round had nothing from " + gap,
                   "check that exporter or port, or the collector's --exporter");
    if (!survey.paths.empty() && survey.problems.empty() && survey.newest_ms_by_node.empty() &&
        survey.nodes_with_other_figures.empty() && survey.files_of_jobs == 0) {
        files.fail(fmt::format("{}there is no GPU sample in {}", place, some_of(survey.paths)),
                   "start the collector or logger and its exporter, or correct --telemetry");
    }
}

void check_freshness(const std::map<std::string, std::int64_t>& newest_ms_by_node, const TelemetrySettings& settings,
                     std::int64_t now, Maybe latest, const Checker& checker) {
    std::vector<std::string> untimed, stale, early;
    for (const auto& [node, newest_ms] : newest_ms_by_node) {
        const std::int64_t newest = newest_ms / 1000;
        const auto dated = [&, &name = node] { return fmt::format("{} ({})", name, settings.zone.iso(newest)); };
        if (newest_ms == no_time) {
            untimed.push_back(node);
        } else if (now - newest > settings.max_gap_s) {
            stale.push_back(dated());
        } else if (latest && newest - *latest > settings.max_gap_s) {
            early.push_back(dated());
        }
    }
    if (!untimed.empty()) {
        checker.fail("no sample has a time stamp on " + some_of(untimed),
                     "add timestamp to nvidia-smi's query, or a time to each line of a scrape");
    }
    if (!stale.empty()) {
        checker.fail(fmt::format("the last sample is more than {} s old on {}", settings.max_gap_s, some_of(stale)),
                     "restart the collector or logger and its exporter, check the node's time zone, or move away the "
                     "logs of a retired node; for old logs, give --now");
    }
    if (!early.empty()) {
        checker.fail("the last sample lies in the future on " + some_of(early),
                     "check the node's clock; if it logs in another zone than rank 0's, name that in telemetry-zones");
    }
    if (untimed.empty() && stale.empty() && early.empty())
        checker.ok(fmt::format("every node's samples reach to within {} s of now", settings.max_gap_s));
}

}  // namespace

std::vector<RankRow> rank_rows(const std::vector<RankFacts>& ranks) {
    std::vector<RankRow> rows;
    rows.reserve(ranks.size());
    for (const RankFacts& rank : ranks) {
        rows.push_back({std::ssize(rows), rank.node, std::string{name_of(rank.role)}, rank.architecture,
                        rank.mpi_version, rank.clock_offset_us / 1000, rank.card.model,
                        std::string{name_of(rank.card.mode)}});
    }
    return rows;
}

void check_ranks(const std::vector<RankFacts>& ranks, std::vector<Check>& checks) {
    if (ranks.size() > 1) {
        check_versions(ranks, {checks, "ranks"});
        check_clocks(ranks, {checks, "clocks"});
    } else {
        Checker{checks, "ranks"}.skip("one process; under mpirun, every rank is checked");
    }
    for (const RankFacts& rank : ranks) {
        if (!rank.card.model.empty()) check_card(rank, {checks, "cards"});
    }
}

void check_surveys(const std::vector<RankFacts>& ranks, const TelemetrySettings& settings, std::int64_t now,
                   Maybe latest, std::vector<Check>& checks) {
    const Checker files{checks, "telemetry"};
    std::map<std::string, std::int64_t> newest_ms_by_node;
    std::set<std::string> without_gpus;
    std::int64_t files_of_jobs = 0;
    for (const RankFacts& rank : ranks) {
        const TelemetrySurvey& survey = rank.telemetry;
        check_files(rank, files);
        without_gpus.insert(survey.nodes_with_other_figures.begin(), survey.nodes_with_other_figures.end());
        files_of_jobs += survey.files_of_jobs;
        for (const auto& [node, newest_ms] : survey.newest_ms_by_node) {
            std::int64_t& newest = newest_ms_by_node.try_emplace(node, newest_ms).first->second;
            newest = std::max(newest, newest_ms);
        }
    }
    if (std::all_of(ranks.begin(), ranks.end(), [](const RankFacts& rank) { return rank.telemetry.paths.empty(); }))
        files.skip("no --telemetry and no device rank");
    std::erase_if(without_gpus, [&](const std::string& node) { return newest_ms_by_node.contains(node); });
    if (!without_gpus.empty()) {
        files.warn("there are other figures, but no GPU sample, of " + some_of(without_gpus),
                   "if those nodes have GPUs, check that their GPU exporter runs and is scraped");
    }
    if (files_of_jobs > 0) files.ok("the prolog logs, process lists or profiles can be read");
    if (newest_ms_by_node.empty()) return;
    files.ok("GPU samples of " + count_of(std::ssize(newest_ms_by_node), "node"));
    check_freshness(newest_ms_by_node, settings, now, latest, {checks, "freshness"});
}

}  // namespace sluice
