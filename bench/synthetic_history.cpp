#include "synthetic_history.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <random>

namespace sluice {
namespace {

constexpr std::int64_t last_epoch = 1773144000;
constexpr std::int64_t span_s = std::int64_t{90} * 86400;
constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

struct Partition {
    std::string_view cluster, name, node_prefix;
    std::int64_t cores, gpus;
};

constexpr std::array<Partition, 6> partitions{{{"north", "cpu", "north-c", 48, 0},
                                               {"north", "serial", "north-s", 48, 0},
                                               {"south", "compute", "south-n", 128, 0},
                                               {"west", "gpu", "west-g", 48, 4},
                                               {"west", "hopper", "west-h", 96, 8},
                                               {"south", "accel", "south-a", 32, 2}}};

constexpr std::array<std::string_view, 8> names{"run.sh",      "train",     "relax",   "md_prod",
                                                "align reads", "zcat|sort", "données", "interactive"};

// One deflater for all summaries, with a window just large enough, since setting one up costs more than using it.
class Gzip {
public:
    explicit Gzip(int level) { deflateInit2(&stream_, level, Z_DEFLATED, 16 + 13, 6, Z_DEFAULT_STRATEGY); }
    Gzip(const Gzip&) = delete;
    Gzip& operator=(const Gzip&) = delete;
    ~Gzip() { deflateEnd(&stream_); }

    std::string summary_of(std::string_view json) {
        deflateReset(&stream_);
        std::string member(deflateBound(&stream_, json.size()), '\0');
        stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(json.data()));
        stream_.avail_in = static_cast<uInt>(json.size());
        stream_.next_out = reinterpret_cast<Bytef*>(member.data());
        stream_.avail_out = static_cast<uInt>(member.size());
        deflate(&stream_, Z_FINISH);
        member.resize(stream_.total_out);
        return "JS1:" + absl::Base64Escape(member);
    }

private:
    z_stream stream_{};
};

// What the tasks of one submission share. Cores, GPUs and memory are for each node.
struct Submission {
    std::int64_t user, nodes, cores, gpus, memory_gib, limit_minutes, submit;
    const Partition* partition;
    std::string_view name;
    double busy;
};

}  // namespace

std::string encode_summary(std::string_view json, int level) {
    return Gzip{level}.summary_of(json);
}

struct SyntheticHistory::State {
    // The standard's distributions differ between libraries, so these are built on the raw generator.
    double unit() { return static_cast<double>(random() >> 11) / 9007199254740992.0; }
    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(unit() * static_cast<double>(limit)); }
    std::int64_t share_of(std::int64_t whole, double share) {
        return static_cast<std::int64_t>(static_cast<double>(whole) * share * (0.9 + 0.1 * unit()));
    }

    Submission submit();
    void append_gpu_maps(const Submission& job, std::string& json);
    std::string summary(const Submission& job, std::int64_t elapsed);
    void append_line(const Submission& job, const std::string& id, std::string& text);

    std::mt19937_64 random;
    std::int64_t jobs = 0;
    std::int64_t written = 0;
    Gzip gzip{9};
};

Submission SyntheticHistory::State::submit() {
    Submission job{};
    const double users = std::max(20.0, std::pow(static_cast<double>(jobs), 0.58));
    job.user = static_cast<std::int64_t>(users * std::pow(unit(), 3));
    job.partition = &partitions[static_cast<std::size_t>(unit() < 0.85 ? job.user % 6 : below(6))];
    job.nodes = unit() < (job.partition->gpus > 0 ? 0.08 : 0.2) ? 2 + below(6) : 1;
    job.gpus = job.partition->gpus == 0 ? 0 : unit() < 0.7 && job.nodes == 1 ? 1 : 1 + below(job.partition->gpus);
    job.cores = job.gpus > 0 ? job.gpus << below(4) : std::min(job.partition->cores, std::int64_t{1} << below(8));
    job.memory_gib = job.cores << (1 + below(4));
    job.limit_minutes = 60 << below(7);
    job.submit = last_epoch - span_s + span_s * written / jobs;
    job.name = names[static_cast<std::size_t>(below(names.size()))];
    job.busy = std::min(1.0, 0.05 + static_cast<double>(job.user * 37 % 100) / 110 + unit() / 10);
    return job;
}

void SyntheticHistory::State::append_gpu_maps(const Submission& job, std::string& json) {
    const std::int64_t first = below(job.partition->gpus - job.gpus + 1);
    for (const std::string_view key : {"gpu_total_memory", "gpu_used_memory", "gpu_utilization"}) {
        fmt::format_to(std::back_inserter(json), ",\"{}\":{{", key);
        for (std::int64_t gpu = first; gpu < first + job.gpus; ++gpu) {
            const std::int64_t tenths = unit() < 0.05 ? 0 : share_of(1000, job.busy);
            const std::string value = key == "gpu_total_memory"  ? fmt::to_string(80 * gibibyte)
                                      : key == "gpu_used_memory" ? fmt::to_string(share_of(80 << 14, job.busy) << 16)
                                                                 : fmt::format("{}.{}", tenths / 10, tenths % 10);
            fmt::format_to(std::back_inserter(json), "\"{}\":{},", gpu, value);
        }
        json.back() = '}';
    }
}

std::string SyntheticHistory::State::summary(const Submission& job, std::int64_t elapsed) {
    if (elapsed < 60) return "JS1:Short";
    if (unit() < 0.03) return "JS1:None";
    std::string json = "{\"nodes\":{";
    const std::int64_t first = 1 + below(100);
    for (std::int64_t node = first; node < first + job.nodes; ++node) {
        fmt::format_to(
            std::back_inserter(json), R"("{}{:03}":{{"total_memory":{},"used_memory":{},"total_time":{}.{},"cpus":{})",
            job.partition->node_prefix, node, job.memory_gib * gibibyte, share_of(job.memory_gib << 18, job.busy) << 12,
            share_of(elapsed * job.cores - 1, job.busy), below(10), job.cores);
        if (job.gpus > 0) append_gpu_maps(job, json);
        json += "},";
    }
    json.back() = '}';
    return gzip.summary_of(json + fmt::format(R"(,"total_time":{},"gpus":{}}})", elapsed, job.nodes * job.gpus));
}

void SyntheticHistory::State::append_line(const Submission& job, const std::string& id, std::string& text) {
    const double luck = unit();
    const std::string_view state = luck < 0.8    ? "COMPLETED"
                                   : luck < 0.9  ? "FAILED"
                                   : luck < 0.96 ? "CANCELLED by 5001"
                                                 : "TIMEOUT";
    const std::int64_t elapsed = state == "TIMEOUT"
                                     ? 60 * job.limit_minutes
                                     : 1 + below(luck >= 0.8 && luck < 0.85 ? 90 : 50 * job.limit_minutes);
    const std::int64_t start = job.submit + below(7200);
    const std::int64_t cores = job.nodes * job.cores;
    const std::string gres = job.gpus > 0 ? fmt::format("gres/gpu:a100={0},gres/gpu={0},", job.nodes * job.gpus) : "";
    fmt::format_to(std::back_inserter(text),
                   "{0}|user{1}|{2}|group{3}|{4}|{5}|{6}|{7}|{8}|{9}|billing={9},cpu={9},{10}mem={11}G,node={8}|{12}|{"
                   "12}|{13}|{14}|{15}|{16}|{17}|{18}\n",
                   id, job.user, job.partition->cluster, job.user % 12, job.partition->name, cores * elapsed, elapsed,
                   job.limit_minutes, job.nodes, cores, gres, job.nodes * job.memory_gib, job.submit, start,
                   start + elapsed, job.limit_minutes > 1440 ? "long" : "short", state, summary(job, elapsed),
                   job.name);
}

SyntheticHistory::SyntheticHistory(std::uint64_t seed, std::int64_t jobs) : state_{std::make_unique<State>()} {
    state_->random.seed(seed);
    state_->jobs = jobs;
}

SyntheticHistory::~SyntheticHistory() = default;

bool SyntheticHistory::append_next(std::string& text) {
    State& state = *state_;
    if (state.written == state.jobs) return false;
    const Submission job = state.submit();
    const std::int64_t number = 1'000'000 + state.written;
    const std::int64_t tasks = std::min(state.jobs - state.written, state.unit() < 0.08 ? 2 + state.below(24) : 1);
    for (std::int64_t task = 0; task < tasks; ++task) {
        state.append_line(job, tasks > 1 ? fmt::format("{}_{}", number, task) : fmt::to_string(number), text);
    }
    state.written += tasks;
    return true;
}

std::string SyntheticHistory::whole(std::uint64_t seed, std::int64_t jobs) {
    SyntheticHistory history{seed, jobs};
    std::string text{header};
    while (history.append_next(text)) {
    }
    return text;
}

}  // namespace sluice
