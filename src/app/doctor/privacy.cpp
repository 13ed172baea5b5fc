#include "app/doctor/privacy.hpp"

#include <fcntl.h>

#include <filesystem>
#include <set>

#include "app/appfile/launch_files.hpp"
#include "base/error.hpp"
#include "store/store.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

bool lets_others(const fs::path& path, fs::perms what) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    return !error && (status.permissions() & what) != fs::perms::none;
}

std::set<fs::path> entries_of(const fs::path& folder) {
    std::error_code ignored;
    return {fs::directory_iterator{folder, ignored}, {}};
}

// The names in the mail history say who was mailed, so a folder below the top that can be listed is open too.
bool shows_something(const fs::path& folder, int depth = 0) {
    constexpr int deepest = 4;
    if (depth > deepest || !lets_others(folder, fs::perms::others_exec)) return false;
    const std::set<fs::path> entries = entries_of(folder);
    return std::any_of(entries.begin(), entries.end(), [&](const fs::path& entry) {
        std::error_code ignored;
        if (!fs::is_directory(entry, ignored))
            return lets_others(entry, fs::perms::others_read) && fs::file_size(entry, ignored) > 0;
        return (lets_others(entry, fs::perms::others_read) && !entries_of(entry).empty()) ||
               shows_something(entry, depth + 1);
    });
}

void check_folder(const std::string& folder, std::string_view what, const Checker& checker) {
    if (!shows_something(folder)) return;
    checker.warn(fmt::format("{} in {} is open to all users", what, folder),
                 "give it the group of those who need it, and run: chmod -R o-rwx " + shell_word(folder));
}

void check_file(const fs::path& file, std::string_view what, const Checker& checker) {
    if (!lets_others(file, fs::perms::others_read) || !lets_others(file.parent_path() / ".", fs::perms::others_exec))
        return;
    checker.warn(fmt::format("{} {} is open to all users", what, file.string()),
                 "give it the group of those who need it, and run: chmod o-rwx " + shell_word(file.string()));
}

bool is_spool(const std::string& path) {
    constexpr std::string_view mark = "SLUICESPOOL";
    return !is_stream(path) && File::open(path, O_RDONLY).first_bytes(mark.size()) == mark;
}

void check_inputs(const Request& request, const Checker& checker) {
    try {
        list_files(request.inputs, [&](const std::string& folder) {
            if (!is_store(folder)) return false;
            check_folder(folder, "the store", checker);
            return true;
        });
        for (const std::string& path : list_files(request.telemetry.paths)) {
            if (is_spool(path)) check_file(path, "the spool", checker);
        }
    } catch (const Error& error) {
        checker.skip(error.what());
    }
}

}  // namespace

void check_privacy(const Setup& setup, std::vector<Check>& checks) {
    const Checker checker{checks, "privacy"};
    const std::string root = setup.site.text("violation-logs-path");
    if (!root.empty()) check_folder(root, "the mail history", checker);
    for (const AlertSection& alert : setup.request.spec.alerts) {
        if (!alert.kind().cancels) continue;
        // This folder may be one that other programs use too.
        for (const fs::path& file : entries_of(alert.section.text("jobid_cache_path"))) {
            const std::string name = file.filename();
            if (name.starts_with(".sluice_steps_") || name.starts_with(".sliding_cache_"))
                check_file(file, "the state of cancelling", checker);
        }
    }
    check_inputs(setup.request, checker);
    for (const char* name : {"DEBUG_RAW.csv", "DEBUG_DF.csv"}) check_file(name, "the debug file", checker);
}

}  // namespace sluice
