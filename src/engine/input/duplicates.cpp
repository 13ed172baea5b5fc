#include "engine/input/duplicates.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <deque>
#include <queue>
#include <tuple>

#include "base/text.hpp"
#include "engine/input/same_attempt.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

using Finality = std::pair<std::uint64_t, std::int64_t>;

// A host's records of one id and time, as far as the warning about time zones needs them.
struct Copies {
    std::uint32_t count = 1;
    std::uint32_t named_unit = 0;  // of the one whose file's name sorts first

    RecordId named_record() const { return RecordId{named_unit} << 32; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(count, named_unit);
    }
};

// The most final of a host's records of one id and time.
struct Candidate {
    AttemptKey key;  // of its id
    AttemptTimes times;
    Finality finality;
    RecordId record_id = 0;
    Copies copies;

    bool beats(const Candidate& other) const {
        return std::tie(finality, record_id) > std::tie(other.finality, other.record_id);
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(key, times, finality, record_id, copies);
    }
};

struct Loser {
    RecordId record_id = 0;
    RecordId winner = 0;
    std::int64_t ahead_s = 0;  // of the winner's times
    Copies copies;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(record_id, winner, ahead_s, copies);
    }
};

// As from an archive that came without its tables of names.
bool has_nameless_ids(const Job& job) {
    return parse_digits(job.user) || (!job.gpus && !job.alloc_tres.empty());
}

bool has_seconds(const Job& job) {
    return std::ranges::any_of(std::array{job.submit, job.eligible, job.start, job.end},
                               [](Maybe time) { return time.value_or(0) % 60 != 0; });
}

// Of a waiting array, the later record starts at a later task. Of any waiting job, it was seen later.
std::int64_t progress_of(const Job& job, bool has_only_dates) {
    if (job.state.phase == Phase::pending) {
        constexpr std::int64_t most_time = (std::int64_t{1} << 33) - 1;
        return std::min(job.id.index, max_count) << 33 |
               std::clamp<std::int64_t>(job.seen_until.value_or(0), 0, most_time);
    }
    // A cut in its times could make it seem the longer one.
    if (job.may_be_cut && job.state.phase == Phase::ended) return 0;
    const std::int64_t elapsed_s = job.elapsed_s.value_or(0);
    std::int64_t span_s = job.start && job.elapsed_s ? std::min(job.run_end() - *job.start, max_elapsed_s) : elapsed_s;
    // Times without seconds make the span up to a minute longer.
    if (job.end && *job.end % 60 == 0 && job.start && *job.start % 60 == 0 && span_s - elapsed_s < 60)
        span_s = elapsed_s;
    if (has_only_dates) span_s = elapsed_s;
    // Of two records of one span, the shorter knows of a suspension. The job completion log does not.
    return 2 * span_s + (elapsed_s < span_s ? 1 : 0);
}

// A record that may be forged loses. Ended beats running beats pending. Then the longer attempt, then the record that
// is surely whole, then the one that says more of the job's use: a summary is written after the end, and a dump leaves
// out the steps that lie outside its window. Then the one with more columns and finer times, and the one that a store
// has telemetry for.
Finality finality_of(const Job& job, const AttemptTimes& times) {
    const auto bits = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
    const std::int64_t cpu_ms = std::max(job.accounted.cpu_ms, job.accounted.step_cpu_ms).value_or(0);
    const std::array knows{!job.user.empty(),        !job.account.empty(),     !job.partition.empty(),
                           !job.qos.empty(),         !job.name.empty(),        !job.node_list.empty(),
                           !job.alloc_tres.empty(),  job.eligible.has_value(), job.accounted.cpu_ms.has_value(),
                           !job.accounted.step_lost, !parse_digits(job.qos),   has_seconds(job),
                           !times.has_only_dates};
    const std::int64_t known = std::count(knows.begin(), knows.end(), true);
    // What is left of a state's name reads as an unknown state, which has ended.
    const bool is_doubted =
        job.is_misplaced || (job.may_be_cut && !job.state.name.empty() && !is_listed(state_names(), job.state.name));
    return {bits(is_doubted ? 0 : 1) << 63 | bits(static_cast<int>(job.state.phase)) << 61 |
                bits(progress_of(job, times.has_only_dates)) << 3 | bits(job.may_be_cut ? 0 : 1) << 2 |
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

struct Entry {
    const Candidate* candidate;
    std::size_t host;
};

// Of the records under one id, in the order of their times.
void decide_among(std::span<const Entry> entries, std::vector<std::vector<Loser>>& losers) {
    const auto is_better = [](const Candidate* a, const Candidate* b) { return !b || a->beats(*b); };
    const auto is_new_time = [&](std::size_t i) {
        return i == 0 || entries[i].candidate->times.time != entries[i - 1].candidate->times.time;
    };
    std::vector<const Candidate*> best_by_time;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (is_new_time(i)) best_by_time.push_back(nullptr);
        if (is_better(entries[i].candidate, best_by_time.back())) best_by_time.back() = entries[i].candidate;
    }
    std::vector<AttemptTimes> times(best_by_time.size());
    std::transform(best_by_time.begin(), best_by_time.end(), times.begin(),
                   [](const auto* best) { return best->times; });
    const std::vector<std::size_t> runs = match_attempts(times);
    // Dates without times may give a longer Elapsed than the job had.
    const auto is_truer = [](const Candidate* a, const Candidate* b) {
        const bool is_coarser_copy =
            a->times.has_only_dates != b->times.has_only_dates && a->times.ending != 0 && b->times.ending != 0;
        return is_coarser_copy ? b->times.has_only_dates : a->beats(*b);
    };
    for (std::size_t i = 0; i < runs.size(); ++i) {
        if (is_truer(best_by_time[i], best_by_time[runs[i]])) best_by_time[runs[i]] = best_by_time[i];
    }
    for (std::size_t i = 0, time = 0; i < entries.size(); ++i) {
        time += i > 0 && is_new_time(i) ? 1U : 0U;
        const Candidate* own = entries[i].candidate;
        const Candidate* winner = best_by_time[runs[time]];
        if (winner == own) continue;
        const bool shows_zones = own->times.has_only_dates == winner->times.has_only_dates;
        losers[entries[i].host].push_back(
            {own->record_id, winner->record_id, shows_zones ? own->times.time - winner->times.time : 0, own->copies});
    }
}

std::vector<std::vector<Loser>> decide_losers(const std::vector<std::vector<Candidate>>& lists) {
    std::vector<Entry> all;
    for (std::size_t host = 0; host < lists.size(); ++host) {
        for (const Candidate& candidate : lists[host]) all.push_back({&candidate, host});
    }
    std::sort(all.begin(), all.end(), [](const Entry& a, const Entry& b) {
        return std::tie(a.candidate->key, a.candidate->times.time) <
               std::tie(b.candidate->key, b.candidate->times.time);
    });
    std::vector<std::vector<Loser>> losers(lists.size());
    for (auto first = all.begin(); first != all.end();) {
        const auto last = std::find_if(first, all.end(),
                                       [&](const Entry& each) { return each.candidate->key != first->candidate->key; });
        decide_among({first, last}, losers);
        first = last;
    }
    return losers;
}

struct SameIdAndTime {
    std::size_t operator()(const Candidate* candidate) const {
        return candidate->key.high ^ static_cast<std::uint64_t>(candidate->times.time);
    }
    bool operator()(const Candidate* a, const Candidate* b) const {
        return a->key == b->key && a->times.time == b->times.time;
    }
};

// Reads this host's share again. A record that loses to another of the same id and time goes straight to `losers`.
std::deque<Candidate> read_candidates(JobReader& reader, const std::vector<CensusBlock>& contested,
                                      const IdentityRule& rule, RecordSet& losers) {
    std::deque<Candidate> candidates;
    if (contested.empty()) return candidates;
    absl::flat_hash_set<Candidate*, SameIdAndTime, SameIdAndTime> index;
    reader.read([&](const Job& job, RecordId record_id) {
        if (!is_contested(contested, job, rule) || losers.contains(record_id)) return;
        const auto unit = static_cast<std::uint32_t>(record_id >> 32);
        const AttemptTimes times = AttemptTimes::of(job, rule, reader.zone());
        candidates.push_back({AttemptKey::of_id(job, rule), times, finality_of(job, times), record_id, {1, unit}});
        Candidate& fresh = candidates.back();
        const auto [entry, is_new] = index.insert(&fresh);
        if (is_new) return;
        Candidate& best = **entry;
        Copies copies{best.copies.count + 1, best.copies.named_unit};
        if (reader.file_of(record_id) < reader.file_of(copies.named_record())) copies.named_unit = unit;
        if (fresh.beats(best)) std::swap(fresh, best);
        best.copies = copies;
        losers.insert(fresh.record_id);
        candidates.pop_back();
    });
    return candidates;
}

std::vector<std::vector<Candidate>> by_keeper(std::deque<Candidate> candidates, std::size_t keepers) {
    std::vector<std::vector<Candidate>> lists(keepers);
    for (auto& list : lists) list.reserve(candidates.size() / keepers * 17 / 16);
    for (; !candidates.empty(); candidates.pop_front())
        lists[candidates.front().key.low % keepers].push_back(candidates.front());
    return lists;
}

void note_other_zone(const Loser& loser, const JobReader& reader, Faults& faults) {
    const std::string reason =
        fmt::format("{:g} h {} those of {}", round_to(ratio(std::abs(loser.ahead_s), hour_s) * 4, 0) / 4,
                    loser.ahead_s > 0 ? "ahead of" : "behind", reader.file_of(loser.winner));
    for (std::uint32_t copy = 0; copy < loser.copies.count; ++copy)
        faults.add(reader.file_of(loser.copies.named_record()), 0, reason);
}

}  // namespace

Superseded find_superseded(Team& team, Census& census, JobReader& reader, const IdentityRule& rule) {
    const std::vector<int> keepers{team.hosts().begin() + (team.hosts().size() > 1 ? 1 : 0), team.hosts().end()};
    const std::vector<CensusBlock> contested = find_contested(team, keepers, census);
    Superseded result;
    if (reader.may_hold_several_dumps()) result.losers = find_cut_copies(team, reader, census.cut_records());
    auto candidates = by_keeper(read_candidates(reader, contested, rule, result.losers), keepers.size());
    for (const Loser& loser :
         consult<Loser>(team, keepers, std::move(candidates), Topic::candidates, Topic::losers, decide_losers)) {
        result.losers.insert(loser.record_id);
        if (std::abs(loser.ahead_s) >= 60) note_other_zone(loser, reader, result.in_other_zones);
    }
    return result;
}

}  // namespace sluice
