#include "engine/input/thread_count.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/byte_stream.hpp"
#include "base/unpack.hpp"
#include "engine/input/work_plan.hpp"

namespace sluice {
namespace {

// Each thread has groups of its own, which take memory and which rank 0 must merge.
constexpr std::int64_t most_default_threads = 8;
// About 10 ms of reading. With less, a thread costs about what it saves.
constexpr std::uint64_t bytes_per_thread = std::uint64_t{8} << 20;

// How many threads the files keep busy, up to `most`.
std::int64_t threads_kept_busy(const std::vector<std::string>& paths, std::int64_t most) {
    std::uint64_t bytes = 0;
    const auto threads = [&] { return static_cast<std::int64_t>(bytes / bytes_per_thread); };
    try {
        for (const std::string& path : list_files(paths)) {
            const File file = File::open(path, O_RDONLY);
            const std::uint64_t weight = file.size() * (is_plain(file) ? 1 : compressed_weight);
            // A compressed file cannot be split, unless it is an archive.
            const bool is_split = is_plain(file) || weight <= bytes_per_thread || is_archive({path, path});
            bytes += is_split ? weight : bytes_per_thread;
            if (threads() >= most) return most;
        }
    } catch (const Error&) {
        // The run meets this too, and reports it in its turn.
        return 1;
    }
    return std::max<std::int64_t>(1, threads());
}

}  // namespace

Threads choose_threads(const Request& request, Maybe asked, std::int64_t cpus) {
    const std::int64_t most = asked.value_or(std::min(cpus, most_default_threads));
    if (most == 1) return {};
    std::vector<std::string> paths = request.inputs;
    paths.insert(paths.end(), request.telemetry.paths.begin(), request.telemetry.paths.end());
    // The size of these is known only once they have been read.
    const bool calls_sacct = request.is_live() && request.spec.task != Task::telemetry;
    if (calls_sacct || request.telemetry.server || std::any_of(paths.begin(), paths.end(), is_stream))
        return {static_cast<int>(most), true};
    const std::int64_t busy = threads_kept_busy(paths, most);
    return {static_cast<int>(asked.value_or(busy)), busy < most};
}

}  // namespace sluice
