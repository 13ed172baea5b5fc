#include "engine/rank.hpp"

#include <optional>

namespace sluice {
namespace {

using namespace std::chrono_literals;

std::optional<Error> attempt(const std::function<void()>& work) {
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

ExitStatus lead(Link& link, Log& log, const std::function<void(Link&)>& work) {
    const ExitStatus status = run_logged(log, [&] {
        work(link);
        return ExitStatus::done;
    });
    link.stop_all();
    return status;
}

ExitStatus follow(Link& link, Log& log, const std::function<void(Link&)>& work) {
    try {
        if (const auto failure = attempt([&] { work(link); })) link.report_failure(*failure);
    } catch (const Stopped&) {
        return ExitStatus::done;
    }
    if (link.wait_for_stop()) return ExitStatus::done;
    if (link.rank() == 1) log.error("rank 0 has stopped answering; check its node, or raise --timeout");
    return ExitStatus::failed;
}

}  // namespace

ExitStatus run_rank(Communicator& communicator, Log& log, const std::function<void(Link&)>& work) {
    Link link{communicator};
    const ExitStatus status = link.rank() == 0 ? lead(link, log, work) : follow(link, log, work);
    // The rank that failed gives up first, so that the job ends with its status.
    const bool failed = status != ExitStatus::done;
    communicator.close(failed ? 5s : 60s, static_cast<int>(failed ? status : ExitStatus::failed));
    return status;
}

ExitStatus run_logged(Log& log, const std::function<ExitStatus()>& work) {
    ExitStatus status = ExitStatus::done;
    const auto failure = attempt([&] { status = work(); });
    if (failure) log.error(failure->what());
    return failure ? failure->status() : status;
}

}  // namespace sluice
