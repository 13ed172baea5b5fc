// A segment's digest: the little of each job that the overviews and efficiency reports look at, with its use already
// worked out, and the jobs of one seat (cluster, partition, QOS, account and user) side by side. It is a tenth of the
// segment, and each part has its own checksum, so a run reads only what it needs and opens no HDF5 file.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "model/measured_job.hpp"
#include "model/selection.hpp"

namespace sluice {

namespace digest {

// A release that changes the layout, or how MeasuredJob finds a use, must raise this. Other versions are passed over.
constexpr std::string_view version = "1";

enum Part : std::uint8_t { seats, jobs, times, cpu, gpu, parts };
constexpr std::array<const char*, parts> part_names{"seats", "jobs", "times", "cpu", "gpu"};

// The five names follow.
struct Seat {
    std::uint32_t jobs;
    std::array<std::uint8_t, 8> name_bytes;
};

// -1 is unknown. A row is `like_last` if it differs from the one before only by a longer time and the amounts used.
struct Row {
    enum Flag : std::uint8_t {
        has_cpu = 1,
        has_gpu = 2,
        interactive = 4,
        has_summary = 8,
        never_eligible = 16,
        like_last = 32
    };

    std::int32_t elapsed_s, cores;
    std::int16_t gpus;
    Phase phase;
    std::uint8_t flags;
};

// Submit, Eligible, Start and End.
using Times = std::array<std::uint32_t, 4>;
constexpr std::uint32_t unknown_time = ~std::uint32_t{0};

// Only of the rows whose flag says so. No more is used than was allocated.
struct [[gnu::packed]] Use {
    std::int64_t used_ms;
    std::uint32_t form;  // the units, the source in two bits, and whether it is implausible
};

template <class JobType>
auto seat_names(JobType& job) {
    return std::array{&job.user, &job.account, &job.cluster, &job.partition, &job.qos};
}

}  // namespace digest

class DigestWriter {
public:
    struct Digest {
        std::array<std::string, digest::parts> parts;
        std::optional<Window> span;  // any window around it selects every job, and counts all of each

        // For the manifest, given where the parts lie in the file.
        std::string describe(const std::array<std::uint64_t, digest::parts>& offsets) const;
    };

    DigestWriter();
    ~DigestWriter();

    // Either pointer may be null.
    void add(const Job& job, const Summary* summary, const TelemetryReadings* telemetry);
    // Starts afresh. Nothing if the jobs are too few to gain by it, or one of them cannot be told in so few bytes.
    std::optional<Digest> take();

private:
    struct Entries;
    std::unique_ptr<Entries> entries_;
};

class DigestReader {
public:
    struct Needs {
        std::optional<Window> window;
        bool cpu = false, gpu = false;
    };

    // False if `description` is not that of a digest of this version. An Error if a part that is needed is damaged.
    bool load(const File& file, std::string_view description, Needs needs);

    // Sets the job's five names, and gives the number of its seat's jobs. 0 after the last seat.
    std::uint32_t next_seat(Job& job) {
        if (rest_[digest::seats].empty()) return 0;
        const auto seat = take<digest::Seat>(digest::seats);
        const auto* size = seat.name_bytes.begin();
        for (std::string_view* name : digest::seat_names(job)) *name = take_bytes(digest::seats, *size++);
        return seat.jobs;
    }

    // False if all of its jobs lie in the window, and `next_jobs` leaves their dates out.
    bool gives_dates() const { return gives_dates_; }

    // Sets the rest of what a digest holds, for the seat's next job. Without dates, up to `most` that are alike and ran
    // for `least_s` or more are added up as one. Gives their number.
    [[gnu::always_inline]] std::uint32_t next_jobs(Job& job, MeasuredJob& measured, std::uint32_t most,
                                                   double least_s) {
        using digest::Row;
        const auto row = take<Row>(digest::jobs);
        job.cores = known(row.cores);
        job.gpus = known(row.gpus);
        job.state.phase = row.phase;
        job.name = std::string_view{"interactive"}.substr(0, (row.flags & Row::interactive) != 0 ? 11 : 0);
        job.admin_comment = std::string_view{"JS1:"}.substr(0, (row.flags & Row::has_summary) != 0 ? 4 : 0);
        if (gives_dates_) take_dates(row, job);

        std::int64_t elapsed_s = row.elapsed_s;
        std::uint32_t count = 1;
        if (!gives_dates_ && elapsed_s > 0 && static_cast<double>(elapsed_s) >= least_s) {
            const std::string_view rest = rest_[digest::jobs];
            for (; count < most && count * sizeof(Row) <= rest.size(); ++count) {
                const auto next = read<Row>(rest.data() + (count - 1) * sizeof(Row));
                if ((next.flags & Row::like_last) == 0 || elapsed_s + next.elapsed_s > max_elapsed_s) break;
                elapsed_s += next.elapsed_s;
            }
            take_bytes(digest::jobs, (count - 1) * sizeof(Row));
        }
        job.elapsed_s = known(elapsed_s);
        if (needs_.cpu) take_uses(digest::cpu, (row.flags & Row::has_cpu) != 0 ? count : 0, measured.given_cpu());
        if (needs_.gpu) take_uses(digest::gpu, (row.flags & Row::has_gpu) != 0 ? count : 0, measured.given_gpu());
        return count;
    }

private:
    static Maybe known(std::int64_t value) { return value < 0 ? Maybe{} : Maybe{value}; }

    template <class T>
    static T read(const char* bytes) {
        T value;
        std::memcpy(&value, bytes, sizeof value);
        return value;
    }

    std::string_view take_bytes(digest::Part part, std::size_t size) {
        if (rest_[part].size() < size) [[unlikely]]
            fail_short();
        const std::string_view bytes{rest_[part].data(), size};
        rest_[part].remove_prefix(size);
        return bytes;
    }

    template <class T>
    T take(digest::Part part) {
        return read<T>(take_bytes(part, sizeof(T)).data());
    }

    void take_dates(const digest::Row& row, Job& job) {
        const auto times = take<digest::Times>(digest::times);
        const auto time = [&](std::size_t i) { return times[i] == digest::unknown_time ? Maybe{} : Maybe{times[i]}; };
        job.submit = time(0);
        job.eligible = time(1);
        job.start = time(2);
        job.end = time(3);
        job.never_eligible = (row.flags & digest::Row::never_eligible) != 0;
    }

    void take_uses(digest::Part part, std::size_t count, std::optional<TimeUse>& use) {
        if (count == 0) return use.reset();
        const char* const bytes = take_bytes(part, count * sizeof(digest::Use)).data();
        std::int64_t used_ms = 0;
        for (std::size_t i = 0; i < count; ++i) used_ms += read<digest::Use>(bytes + i * sizeof(digest::Use)).used_ms;
        const std::uint32_t form = read<digest::Use>(bytes).form;
        use = TimeUse{static_cast<Source>(form >> 1 & 3), used_ms, form >> 3, (form & 1) != 0};
    }

    [[noreturn]] void fail_short() const;

    std::string file_name_;
    Needs needs_;
    bool gives_dates_ = false;
    std::array<std::vector<char>, digest::parts> buffers_;  // kept for the next segment
    std::array<std::string_view, digest::parts> rest_;
};

}  // namespace sluice
