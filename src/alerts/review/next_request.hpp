// One request for next time that fits every job added. A part is left out, and so stays as it was, unless a job shows
// what is needed: by completing, or by running out of it.
#pragma once

#include <string>
#include <vector>

#include "alerts/review/cause.hpp"
#include "model/review.hpp"

namespace sluice {

class NextRequest {
public:
    void add(const ReviewedJob& job, const EarlierAttempts& earlier);
    std::vector<std::string> sbatch_lines() const;
    bool doubles() const { return node_memory_gib_.is_doubled() || minutes_.is_doubled(); }

private:
    class Part {
    public:
        // A job that does not show its need may need all that it `had`.
        void add(Maybe need, Maybe had, bool is_shown);
        void double_up(Maybe had) {
            add(had ? Maybe{2 * *had} : Maybe{}, had, true);
            is_doubled_ = true;
        }
        bool is_doubled() const { return is_doubled_; }
        Maybe value() const { return is_shown_ && !is_unknown_ ? most_ : Maybe{}; }

    private:
        Maybe most_;
        bool is_shown_ = false;
        bool is_unknown_ = false;
        bool is_doubled_ = false;
    };

    void add_processors(const ReviewedJob& job, bool has_completed);
    void add_memory(const ReviewedJob& job, bool has_completed);
    void add_time(const ReviewedJob& job, std::int64_t earlier_s, bool has_completed);

    Part nodes_, node_cores_, gpus_, node_memory_gib_, minutes_;
    bool cuts_idle_end_ = false;
};

}  // namespace sluice
