// Whether this user could keep the mail history and the state of cancelling. Nothing is written to find out.
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "actions/cancel/canceller.hpp"
#include "actions/cancel/slurm_control.hpp"
#include "app/doctor/checks.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

const std::string give_access =
    "give the user who runs sluice write access, or name another folder in violation-logs-path or jobid_cache_path";
const std::string mend_file = "mend or remove that file, or let this user read it";

void require_access(const fs::path& path, int mode) {
    if (::faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) != 0)
        fail("cannot write {}: {}", path.string(), system_reason());
}

// A run makes what is missing, so then the nearest folder above counts.
void require_writable_folder(const fs::path& folder) {
    std::error_code ignored;
    fs::path nearest = fs::absolute(folder);
    while (!fs::exists(fs::symlink_status(nearest, ignored)) && nearest != nearest.parent_path())
        nearest = nearest.parent_path();
    if (!fs::is_directory(nearest, ignored))
        fail("cannot write {}: {} is not a folder", folder.string(), nearest.string());
    if (::faccessat(AT_FDCWD, nearest.c_str(), W_OK | X_OK, AT_EACCESS) != 0)
        fail("cannot write {}: {}: {}", folder.string(), nearest.string(), system_reason());
}

// Of one that a run opens in place, and not through a link.
void require_writable_file(const fs::path& file) {
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(file, ignored);
    if (!fs::exists(status)) return;
    if (!fs::is_regular_file(status)) fail("cannot write {}: it is not a plain file", file.string());
    require_access(file, W_OK);
}

void check_history(const Setup& setup, const AlertSection& alert, const Checker& checker) {
    const std::string root = setup.site.text("violation-logs-path");
    const Finding finding = alert.blank_finding();
    const fs::path folder = fs::path{root} / finding.log_folder;
    if (!checker.attempt(give_access, [&] { require_writable_folder(folder); })) return;
    std::error_code ignored;
    for (const fs::path& file : std::set<fs::path>{fs::directory_iterator{folder, ignored}, {}}) {
        if (file.extension() != ".csv" || !is_safe_user_name(file.stem().string())) continue;
        checker.attempt(mend_file, [&] { return ViolationLog{root, finding, file.stem(), setup.request.spec.zone()}; });
    }
}

void check_cancel_state(const Setup& setup, const AlertSection& alert, std::set<std::string>& claimed_caches,
                        const Checker& checker) {
    std::optional<Canceller> canceller;
    if (!checker.attempt("make that folder", [&] { canceller.emplace(setup.site, alert.section, nullptr); })) return;
    const std::string& folder = canceller->folder();
    if (folder.empty()) return;
    const bool is_readable =
        checker.attempt(mend_file, [&] { canceller->read_state(alert.blank_finding(), claimed_caches); });
    if (checker.attempt(give_access, [&] { require_writable_folder(folder); }) && is_readable)
        checker.ok(fmt::format("{} can keep its state in {}", alert.section.name(), folder));
}

}  // namespace

void check_storage(const Setup& setup, std::vector<Check>& checks) {
    const Checker checker{checks, "storage"};
    const std::string root = setup.site.text("violation-logs-path");
    if (root.empty()) checker.skip("there is no violation-logs-path");
    const bool is_writable = !root.empty() && checker.attempt(give_access, [&] { require_writable_folder(root); });
    if (is_writable) {
        std::error_code ignored;
        checker.ok(root + (fs::exists(root, ignored) ? " can be written" : " can be made, and has no history yet"));
        checker.attempt(give_access, [&] { require_writable_file(lock_path(root)); });
        if (setup.request.cancels()) checker.attempt(give_access, [&] { require_writable_file(audit_path(root)); });
    }
    std::set<std::string> claimed_caches;
    for (const AlertSection& alert : setup.request.spec.alerts) {
        if (is_writable) check_history(setup, alert, checker);
        if (alert.kind().cancels) check_cancel_state(setup, alert, claimed_caches, checker);
    }
}

}  // namespace sluice
