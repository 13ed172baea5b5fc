#include "alerts/review/reviews.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <utility>
#include "alerts/review/cause.hpp"
#include "alerts/review/group_tally.hpp"

namespace sluice {
namespace {

bool is_of_array(const ReviewedJob& job) {
    return job.kind() == JobId::Kind::array_task || job.kind() == JobId::Kind::array_range;
}

// Finds the last attempt of each id. Slurm's numbers start again, so a number may also pass to another job.
class LatestAttempts {
public:
    using Visit = std::function<void(const ReviewedJob&, const EarlierAttempts&)>;

    explicit LatestAttempts(const ReviewedJobs& jobs) : jobs_{jobs} {
        jobs([&](const ReviewedJob& job) { ++attempts_[follow(job, last_holders_)].left; });
    }

    // Without `keeps_former`, the former holders of a number only count as earlier attempts.
    void for_each(bool keeps_former, const Visit& visit) {
        Holders holders;
        jobs_([&](const ReviewedJob& job) {
            const AttemptKey key = follow(job, holders);
            Attempts& attempts = attempts_.at(key);
            Holder& last = last_holders_.at(std::get<NumberKey>(key));
            if (--attempts.left > 0) {
                ++attempts.earlier.count;
                keep_max(attempts.earlier.node_memory_gib, job.details.fit.node_memory_gib);
                attempts.earlier.elapsed_s += job.row[col::elapsed_s].value_or(0);
            } else if (keeps_former) {
                visit(job, attempts.earlier);
            } else if (holders.at(std::get<NumberKey>(key)).turn == last.turn) {
                attempts.earlier.count += std::exchange(last.former_attempts, 0);
                visit(job, attempts.earlier);
            }
        });
    }

private:
    using NumberKey = std::pair<std::size_t, std::int64_t>;                             // with the cluster's place
    using AttemptKey = std::tuple<NumberKey, std::int64_t, std::int64_t, JobId::Kind>;  // with the turn and the index

    struct Holder {
        std::string user;
        JobId::Kind kind = JobId::Kind::plain;
        std::int64_t turn = 0;
        std::int64_t attempts = 0;  // of all turns
        std::int64_t former_attempts = 0;
    };
    using Holders = absl::flat_hash_map<NumberKey, Holder>;

    struct Attempts {
        std::int64_t left = 0;
        EarlierAttempts earlier;
    };

    AttemptKey follow(const ReviewedJob& job, Holders& holders) {
        const Row& row = job.row;
        auto cluster = clusters_.find(row.text(col::cluster));
        if (cluster == clusters_.end()) cluster = clusters_.emplace(row.text(col::cluster), clusters_.size()).first;
        const NumberKey number{cluster->second, row[col::job_number].value_or(0)};
        Holder& holder = holders[number];
        const JobId::Kind kind = is_of_array(job) ? JobId::Kind::array_task : job.kind();
        if (holder.turn == 0 || holder.user != row.text(col::user) || holder.kind != kind)
            holder = {std::string{row.text(col::user)}, kind, holder.turn + 1, holder.attempts, holder.attempts};
        ++holder.attempts;
        return {number, holder.turn, row[col::job_index].value_or(0), job.kind()};
    }

    const ReviewedJobs& jobs_;
    std::map<std::string, std::size_t, std::less<>> clusters_;
    Holders last_holders_;
    absl::flat_hash_map<AttemptKey, Attempts> attempts_;
};

JobReview review_of(const ReviewedJob& job, const EarlierAttempts& earlier) {
    NextRequest request;
    request.add(job, earlier);
    return {job,
            earlier.count,
            cause_of(job, earlier),
            sentence_on(job, earlier),
            request.sbatch_lines(),
            request.doubles()};
}

}  // namespace

ReviewsById review_by_id(const ReviewedJobs& jobs, const std::vector<std::string>& ids) {
    std::set<std::int64_t> numbers;
    for (const std::string& id : ids) {
        if (const Maybe number = parse_digits(id)) numbers.insert(*number);
    }
    std::set<std::string, std::less<>> unseen{ids.begin(), ids.end()};
    std::set<std::int64_t> unseen_numbers = numbers;
    // An array comes before any of its tasks.
    using Place = std::tuple<std::string, std::int64_t, Maybe>;
    std::map<Place, Review> reviews;
    std::map<Place, GroupTally> arrays;
    LatestAttempts{jobs}.for_each(false, [&](const ReviewedJob& job, const EarlierAttempts& earlier) {
        const Row& row = job.row;
        const std::int64_t number = row[col::job_number].value_or(0);
        const Maybe raw_id = row[col::raw_id];
        const bool is_in_whole =
            is_of_array(job) && (numbers.contains(number) || job.kind() == JobId::Kind::array_range);
        const bool is_named =
            unseen.contains(row.text(col::job_id)) || (raw_id != number && numbers.contains(raw_id.value_or(-1)));
        if (is_named) unseen.erase(std::string{row.text(col::job_id)});
        unseen_numbers.erase(number);
        if (raw_id) unseen_numbers.erase(*raw_id);
        if (is_in_whole)
            arrays.try_emplace({std::string{row.text(col::cluster)}, number, {}}, number)
                .first->second.add(job, earlier);
        if (!is_in_whole || is_named)
            reviews.emplace(Place{row.text(col::cluster), number, row[col::job_index].value_or(0)},
                            review_of(job, earlier));
    });
    for (auto& [place, tally] : arrays) reviews.emplace(place, std::move(tally).finish());

    ReviewsById result;
    for (auto& [place, review] : reviews) result.reviews.push_back(std::move(review));
    for (const std::string& id : unseen) {
        const Maybe number = parse_digits(id);
        if (!number || unseen_numbers.contains(*number)) result.not_found.push_back(id);
    }
    return result;
}

std::vector<GroupReview> review_by_name(const ReviewedJobs& jobs) {
    std::map<std::pair<std::string, std::string>, GroupTally> tallies;
    LatestAttempts{jobs}.for_each(true, [&](const ReviewedJob& job, const EarlierAttempts& earlier) {
        std::pair key{std::string{job.row.text(col::job_name)}, std::string{job.row.text(col::cluster)}};
        tallies.try_emplace(std::move(key), Maybe{}).first->second.add(job, earlier);
    });
    std::vector<GroupTally*> in_order;
    in_order.reserve(tallies.size());
    for (auto& [key, tally] : tallies) in_order.push_back(&tally);
    std::stable_sort(in_order.begin(), in_order.end(),
                     [](GroupTally* a, GroupTally* b) { return a->size() > b->size(); });
    std::vector<GroupReview> reviews;
    reviews.reserve(in_order.size());
    for (GroupTally* tally : in_order) reviews.push_back(std::move(*tally).finish());
    return reviews;
}

}  // namespace sluice
