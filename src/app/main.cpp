// sluice: rank 0, or one of the other host ranks.
#include "app/session.hpp"
#include "engine/rank.hpp"

int main(int argc, char** argv) {
    using namespace sluice;
    Log log{"sluice"};
    Session session{log};
    const auto communicator = this_rank();
    // Rank 0's command line decides for all host ranks.
    if (communicator->rank() != 0) return static_cast<int>(run_rank(*communicator, log, serve_as_host));

    const ExitStatus status = run_rank(*communicator, log, [&](Link& link) {
        session.analyse(link, {argv + 1, argv + argc});
    });
    return static_cast<int>(status != ExitStatus::done ? status : run_logged(log, [&] { return session.act(); }));
}
