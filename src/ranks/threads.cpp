#include "ranks/threads.hpp"

#include <system_error>
#include <thread>

#include "base/byte_stream.hpp"
#include "ranks/rank.hpp"

namespace sluice {
namespace {

void serve_on_thread(Communicator& communicator, bool decompress_ahead, const std::function<void(Link&)>& serve) {
    const DecompressAhead ahead{decompress_ahead};
    Link link{communicator};
    link.treat_as_threads();
    try {
        if (const auto failure = failure_of([&] { serve(link); })) link.report_failure(*failure);
    } catch (const Stopped&) {
        // Rank 0 has the reason.
        return;
    }
}

// Stops the other hosts and waits for them, however rank 0's work ends.
class HostThreads {
public:
    explicit HostThreads(int hosts) : ranks_{in_process_ranks(hosts)}, link_{*ranks_.front()} {
        link_.treat_as_threads();
    }
    HostThreads(const HostThreads&) = delete;
    HostThreads& operator=(const HostThreads&) = delete;
    ~HostThreads() { link_.stop_all(); }

    // False at a limit on processes or memory.
    bool start(bool decompress_ahead, const std::function<void(Link&)>& serve) {
        try {
            for (std::size_t rank = 1; rank < ranks_.size(); ++rank)
                threads_.emplace_back(serve_on_thread, std::ref(*ranks_[rank]), decompress_ahead, std::cref(serve));
            return true;
        } catch (const std::system_error&) {
            return false;
        }
    }

    Link& link() { return link_; }

private:
    std::vector<std::unique_ptr<Communicator>> ranks_;
    Link link_;
    std::vector<std::jthread> threads_;
};

}  // namespace

void run_on_threads(Threads threads, const std::function<void(Link&)>& lead, const std::function<void(Link&)>& serve) {
    const DecompressAhead ahead{threads.decompress_ahead};
    if (HostThreads all{threads.hosts}; all.start(threads.decompress_ahead, serve)) return lead(all.link());
    lead(HostThreads{1}.link());
}

}  // namespace sluice
