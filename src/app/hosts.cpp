#include "app/hosts.hpp"

#include "base/text.hpp"
#include "engine/input/thread_count.hpp"
#include "engine/run.hpp"
#include "ranks/usable_cpus.hpp"

namespace sluice {

void lead_hosts(Link& launched, const CommandLine& line, Request& request, Log& log,
                const std::function<void(Link&)>& lead) {
    if (is_launched()) {
        if (line.threads > 1)
            log.warning("--threads is ignored under a launcher, where each rank is one thread; start more ranks");
        return lead(launched);
    }
    request.threads = choose_threads(request, line.threads, usable_cpus());
    log.detail(fmt::format("working on {}", count_of(request.threads.hosts, "thread")));
    run_on_threads(request.threads, lead, serve_as_host);
}

}  // namespace sluice
