#include "engine/duplicates.hpp"

#include <algorithm>
#include <array>
#include <queue>
#include <tuple>

namespace sluice {
namespace {

using Finality = std::pair<std::uint64_t, std::int64_t>;

struct Candidate {
    RunKey key;
    Finality finality;
    Ticket ticket = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(key, finality, ticket);
    }
};

// As from an archive that came without its tables of names.
bool has_nameless_ids(const Job& job) {
    return parse_digits(job.user) || (!job.gpus && !job.alloc_tres.empty());
}

// Of a waiting array, the later record starts at a later task.
std::int64_t progress_of(const Job& job) {
    if (job.state.phase == Phase::pending) return std::min(job.id.index, max_count);
    const std::int64_t elapsed_s = job.elapsed_s.value_or(0);
    const std::int64_t span_s =
        job.start && job.elapsed_s ? std::min(job.run_end() - *job.start, max_elapsed_s) : elapsed_s;
    // Of two records of one span, the shorter knows of a suspension. The job completion log does not.
    return 2 * span_s + (elapsed_s < span_s ? 1 : 0);
}

// Ended beats running beats pending. Then the longer run, then the record that says more of the job's use: a summary
// is written after the end, and a dump leaves out the steps that lie outside its window. Then the one
// with more columns, and the one that a store has telemetry for.
Finality finality_of(const Job& job) {
    const auto bits = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
    const std::int64_t cpu_ms = std::max(job.accounted.cpu_ms, job.accounted.step_cpu_ms).value_or(0);
    const std::array knows{!job.user.empty(),        !job.account.empty(),     !job.partition.empty(),
                           !job.qos.empty(),         !job.name.empty(),        !job.node_list.empty(),
                           !job.alloc_tres.empty(),  job.eligible.has_value(), job.accounted.cpu_ms.has_value(),
                           !job.accounted.step_lost, !parse_digits(job.qos)};
    const std::int64_t known = std::count(knows.begin(), knows.end(), true);
    return {bits(static_cast<int>(job.state.phase)) << 60 | bits(progress_of(job)) << 2 |
                bits(has_nameless_ids(job) ? 0 : 1) << 1 | bits(is_summary_text(job.admin_comment) ? 1 : 0),
            std::min(cpu_ms, std::int64_t{1} << 45) << 17 | std::min<std::int64_t>(job.accounted.steps, 4095) << 5 |
                known << 1 | (job.stored && job.stored->telemetry() ? 1 : 0)};
}

// Sends each keeper its list, lets it answer all the lists that it gets, and returns the answers to this host.
template <class Answer, class Item, class Decide>
std::vector<Answer> consult(Team& team, const std::vector<int>& keepers, std::vector<std::vector<Item>> lists,
                            Topic ask, Topic tell, Decide decide) {
    for (std::size_t i = 0; i < keepers.size(); ++i) team.send(keepers[i], ask, std::exchange(lists[i], {}));
    if (std::find(keepers.begin(), keepers.end(), team.rank()) != keepers.end()) {
        lists.clear();
        for (const int host : team.hosts()) lists.push_back(team.receive<std::vector<Item>>(host, ask));
        const std::vector<std::vector<Answer>> answers = decide(lists);
        for (std::size_t i = 0; i < answers.size(); ++i) team.send(team.hosts()[i], tell, answers[i]);
    }
    std::vector<Answer> mine;
    for (const int keeper : keepers) {
        const auto part = team.receive<std::vector<Answer>>(keeper, tell);
        mine.insert(mine.end(), part.begin(), part.end());
    }
    return mine;
}

// Each list is in order, so they are merged without a copy.
std::vector<std::vector<CensusBlock>> decide_contested(const std::vector<std::vector<CensusBlock>>& lists) {
    using Head = std::pair<std::uint64_t, std::size_t>;  // a block, and whose list has it next
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
    std::vector<std::size_t> places(lists.size());
    const auto offer = [&](std::size_t host) {
        if (places[host] < lists[host].size()) heads.emplace(lists[host][places[host]].block, host);
    };
    for (std::size_t host = 0; host < lists.size(); ++host) offer(host);

    std::vector<std::vector<CensusBlock>> answers(lists.size());
    std::vector<std::size_t> holders;
    while (!heads.empty()) {
        CensusBlock all{heads.top().first};
        for (holders.clear(); !heads.empty() && heads.top().first == all.block; heads.pop()) {
            const std::size_t host = holders.emplace_back(heads.top().second);
            all.add(lists[host][places[host]]);
        }
        for (const std::size_t host : holders) {
            const std::uint64_t again = all.again & lists[host][places[host]++].seen;
            if (again != 0) answers[host].push_back({all.block, again, again});
            offer(host);
        }
    }
    return answers;
}

// This host's blocks in which some job was seen again, here or on another host.
std::vector<CensusBlock> find_contested(Team& team, const std::vector<int>& keepers, Census& census) {
    std::vector<CensusBlock> blocks = census.take();
    if (team.hosts().size() == 1) {
        std::erase_if(blocks, [](const CensusBlock& block) { return block.again == 0; });
        return {blocks.begin(), blocks.end()};
    }
    std::vector<std::vector<CensusBlock>> shards(keepers.size());
    for (auto& shard : shards) shard.reserve(blocks.size() / keepers.size() * 17 / 16);
    for (const CensusBlock& block : std::exchange(blocks, {})) shards[block.block % keepers.size()].push_back(block);
    for (const CensusBlock& block :
         consult<CensusBlock>(team, keepers, std::move(shards), Topic::census, Topic::contested, decide_contested))
        census.add(block);
    return census.take();
}

std::vector<std::vector<Ticket>> decide_losers(std::vector<std::vector<Candidate>>& lists) {
    const auto is_better = [](const Candidate& a, const Candidate& b) {
        return std::tie(a.key, b.finality, b.ticket) < std::tie(b.key, a.finality, a.ticket);
    };
    for (auto& list : lists) std::sort(list.begin(), list.end(), is_better);
    std::vector<const Candidate*> all;
    for (const auto& list : lists) {
        for (const Candidate& candidate : list) all.push_back(&candidate);
    }
    std::sort(all.begin(), all.end(), [&](const auto* a, const auto* b) { return is_better(*a, *b); });

    // A run's winner is now the first of all with its key.
    std::vector<std::vector<Ticket>> losers(lists.size());
    for (std::size_t host = 0; host < lists.size(); ++host) {
        auto winner = all.begin();
        for (const Candidate& candidate : lists[host]) {
            winner =
                std::partition_point(winner, all.end(), [&](const auto* each) { return each->key < candidate.key; });
            if (*winner != &candidate) losers[host].push_back(candidate.ticket);
        }
    }
    return losers;
}

}  // namespace

std::vector<Ticket> find_superseded(Team& team, Census& census, JobReader& reader, const IdentityRule& rule) {
    const std::vector<int> keepers{team.hosts().begin() + (team.hosts().size() > 1 ? 1 : 0), team.hosts().end()};
    const std::vector<CensusBlock> contested = find_contested(team, keepers, census);

    std::vector<std::vector<Candidate>> candidates(keepers.size());
    if (!contested.empty()) {
        reader.read([&](const Job& job, Ticket ticket) {
            const CensusSpot spot = CensusSpot::of(job, rule);
            if ((contested_in(contested, spot.block) & spot.bit) == 0) return;
            const RunKey key = RunKey::of(job, rule);
            candidates[key.low % keepers.size()].push_back({key, finality_of(job), ticket});
        });
    }
    return consult<Ticket>(team, keepers, std::move(candidates), Topic::candidates, Topic::losers, decide_losers);
}

}  // namespace sluice
