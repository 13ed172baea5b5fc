#include "ranks/rank.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>

#include "exchange/backoff.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr auto usual_timeout = 300s;
// What MPI itself may need to start or to end, however short the timeout.
constexpr auto mpi_allowance = 10s;
// For the others to wait at the end. Rank 0 gives up sooner, since it can name the late one.
constexpr auto others_end_timeout = 90s;
constexpr std::chrono::milliseconds rank_0_end_timeout = 60s;

// Ends the process unless the thread is destroyed in time: for MPI calls that can be neither polled nor cancelled.
std::jthread watchdog(Log& log, std::chrono::milliseconds patience, std::string message) {
    return std::jthread{[&log, patience, message = std::move(message)](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock{mutex};
        if (std::condition_variable_any{}.wait_for(lock, stop, patience, [&] { return stop.stop_requested(); })) return;
        log.error(message);
        std::_Exit(static_cast<int>(ExitStatus::failed));
    }};
}

// No other rank would notice one that hangs after its last message.
ExitStatus wait_until_all_stopped(Communicator& communicator, Link& link) {
    const std::chrono::duration<double> patience = std::min(link.timeout(), rank_0_end_timeout);
    const auto deadline = Link::Clock::now() + patience;
    Backoff backoff;
    while (const auto late = communicator.slowest_receiver()) {
        if (Link::Clock::now() > deadline) {
            fail("{} has not answered for {} s at the end of the run; check that node and its link",
                 link.name_of(*late), patience.count());
        }
        backoff.sleep(communicator.is_transferring());
    }
    return ExitStatus::done;
}

ExitStatus lead(Communicator& communicator, Link& link, Log& log, const std::function<void(Link&)>& work) {
    const ExitStatus status = run_logged(log, [&] {
        work(link);
        return ExitStatus::done;
    });
    link.stop_all();
    return status != ExitStatus::done ? status
                                      : run_logged(log, [&] { return wait_until_all_stopped(communicator, link); });
}

ExitStatus follow(Link& link, Log& log, const std::function<void(Link&)>& work) {
    try {
        if (const auto failure = failure_of([&] { work(link); })) link.report_failure(*failure);
    } catch (const Stopped&) {
        return ExitStatus::done;
    }
    if (link.wait_for_stop()) return ExitStatus::done;
    if (link.rank() == 1) log.error("rank 0 has stopped answering; check its node, or raise --timeout");
    return ExitStatus::failed;
}

}  // namespace

std::unique_ptr<Communicator> start_rank(Log& log, const std::function<Maybe()>& read_timeout_s) {
    const char* rank = std::getenv("PMIX_RANK");
    if (!rank || std::string_view{rank} != "0") return this_rank();
    Maybe timeout_s;
    failure_of([&] { timeout_s = read_timeout_s(); });
    const std::chrono::seconds patience =
        (timeout_s ? std::chrono::seconds{*timeout_s} : usual_timeout) + mpi_allowance;
    const std::jthread guard = watchdog(
        log, patience,
        fmt::format("not every rank has started after {} s; look for a stuck sluice or sluice-device on the nodes, or "
                    "raise --timeout",
                    patience.count()));
    return this_rank();
}

ExitStatus run_rank(Communicator& communicator, Log& log, const std::function<void(Link&)>& work) {
    Link link{communicator};
    const ExitStatus status = link.rank() == 0 ? lead(communicator, link, log, work) : follow(link, log, work);
    // The rank that failed gives up first, so that the job ends with its status.
    const bool failed = status != ExitStatus::done;
    std::jthread guard;
    if (link.rank() == 0 && link.size() > 1) {
        guard = watchdog(log, std::min(link.timeout(), rank_0_end_timeout) + mpi_allowance,
                         "a rank hung while MPI was ending; check the nodes and their links");
    }
    communicator.close(failed ? 5s : others_end_timeout, static_cast<int>(failed ? status : ExitStatus::failed));
    return status;
}

std::optional<Error> failure_of(const std::function<void()>& work) {
    try {
        work();
        return std::nullopt;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return Error{ExitStatus::failed, "out of memory"};
    } catch (const std::exception& error) {
        return Error{ExitStatus::failed, error.what()};
    }
}

ExitStatus run_logged(Log& log, const std::function<ExitStatus()>& work) {
    ExitStatus status = ExitStatus::done;
    const auto failure = failure_of([&] { status = work(); });
    if (failure) log.error(failure->what());
    return failure ? failure->status() : status;
}

}  // namespace sluice
