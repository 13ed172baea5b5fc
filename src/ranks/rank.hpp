// The life of one rank, and how a run ends as one: with one message, from rank 0, and without a hang.
#pragma once

#include <functional>
#include <optional>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/numbers.hpp"
#include "exchange/communicator.hpp"
#include "exchange/link.hpp"

namespace sluice {

// `this_rank`, with a deadline: MPI starts only once every rank has, and would wait for ever. If it takes longer than
// the timeout, rank 0 logs that and exits, which ends the job. What `read_timeout_s` throws is passed over, since wrong
// usage is reported once the other ranks can be told.
std::unique_ptr<Communicator> start_rank(Log& log, const std::function<Maybe()>& read_timeout_s);

// Runs `work` and closes the communicator. Rank 0 logs a failure of any rank and returns its status. The others then
// return `done`, because mpirun kills the job at the first other status, perhaps before the message is out.
ExitStatus run_rank(Communicator& communicator, Log& log, const std::function<void(Link&)>& work);

// What `work` throws, as an Error.
std::optional<Error> failure_of(const std::function<void()>& work);

// Logs what `work` throws, and gives the status to exit with.
ExitStatus run_logged(Log& log, const std::function<ExitStatus()>& work);

}  // namespace sluice
