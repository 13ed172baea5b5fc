// The expressions that many queries share: what a window counts of a job, and its use of cores or GPUs.
#pragma once

#include "model/selection.hpp"
#include "query/expression.hpp"

namespace sluice {

enum class Resource : std::uint8_t { cpu, gpu };

// A job's cores or GPUs, and their use. All but `units` and `reason` are 0 for an unmeasured job.
struct ResourceUse {
    Expr units;
    Expr reason;  // an Unmeasured
    Expr measured_units;
    Expr whole_used_ms;
    Expr used_ms;   // in the counted part of the job
    Expr pct;       // of the whole job, to one decimal
    Expr is_bound;  // the use is only an upper bound
    // Before Slurm 24.05.1, the peak of a job with several GPUs is that of only one of them.
    Expr is_multi_gpu_peak;
};

class Terms {
public:
    // With `counted_from`, only what follows that time counts.
    explicit Terms(Maybe counted_from);

    // The elapsed seconds that count.
    const Expr& counted_s() const { return counted_s_; }
    // An amount that belongs to the whole job, cut in the same proportion.
    Expr counted(const Expr& whole) const { return is_cut_ ? share_of(whole, counted_s_, col::elapsed_s) : whole; }

    ResourceUse use_of(Resource resource) const;
    // The same, but a job that is still open is unmeasured, and one without units lacks nothing.
    ResourceUse final_use_of(Resource resource) const;

private:
    bool is_cut_;
    Expr counted_s_;
};

// The part of a job that lies in a window, in whole seconds that add up over adjoining windows. The seconds of a job
// that was suspended are spread evenly from its start to its end.
class ClippedTime {
public:
    explicit ClippedTime(const std::optional<Window>& window);

    // After `over_periods` with `col::elapsed_s`: the part of this in each period, which may be empty.
    ClippedTime in_part() const;

    // Where it begins and ends, in elapsed seconds.
    const Expr& from_s() const { return from_s_; }
    const Expr& to_s() const { return to_s_; }
    Expr seconds() const { return to_s_ - from_s_; }
    // Its share of an amount that belongs to the whole job.
    Expr share(const Expr& whole) const;

private:
    Expr from_s_ = 0;
    Expr to_s_ = col::elapsed_s;
};

// Slurm or a node ended it, so another attempt may follow.
Expr was_interrupted();

// From Eligible, of a job that has both times.
Expr has_wait();
Expr wait_s();

// `reason` for the rows that fail `condition`, or no_data if that is none; none for the others.
Expr unless(const Expr& condition, const Expr& reason);

}  // namespace sluice
