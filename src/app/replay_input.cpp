#include "app/replay_input.hpp"

#include "engine/ingest/ingest.hpp"

namespace sluice {
namespace {

void ingest_dumps(Request request, const std::string& folder, const Progress& progress) {
    request.spec.task = Task::ingest;
    // A record outside the replay's span can supersede one inside it.
    request.spec.selection.window.reset();
    request.telemetry = {};
    IngestRequest ingest;
    ingest.folder = folder;
    run_on_threads(
        request.threads, [&](Link& link) { lead_ingest(link, request, ingest, progress); }, serve_as_host);
}

}  // namespace

Progress stopping_on_signal(Progress progress) {
    return [progress = std::move(progress)](std::uint64_t done, std::uint64_t total) {
        TemporaryFolder::throw_if_signalled();
        if (progress) progress(done, total);
    };
}

void ReplayInput::copy_dumps_to_store(Link& link, const Progress& progress) {
    if (request_.inputs.empty() || (request_.inputs.size() == 1 && is_store(request_.inputs.front()))) return;
    link.on_progress({});
    bool is_link_sound = true;
    const Progress keep_in_touch = [&](std::uint64_t done, std::uint64_t total) {
        is_link_sound = false;
        link.tick(0);
        is_link_sound = true;
        progress(done, total);
    };
    try {
        ingest_dumps(request_, folder_.emplace().path(), keep_in_touch);
        request_.inputs = {folder_->path()};
    } catch (const Error& error) {
        if (!is_link_sound) throw;
        folder_.reset();
        warning_ =
            fmt::format("each week reads all of the input, since no store could be made in TMPDIR: {}", error.what());
        return;
    }
    request_.has_private_inputs = true;
    // Its summaries are in the store.
    request_.database.reset();
}

}  // namespace sluice
