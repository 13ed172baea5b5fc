#include "store/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>

#include "base/error.hpp"
#include "base/output.hpp"
#include "store/inventory_file.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view writer_lock = ".sluice-writer";
constexpr std::string_view reader_lock = ".sluice-readers";
constexpr std::string_view segment_prefix = "segment-";
constexpr std::uint64_t max_manifest_bytes = std::uint64_t{1} << 30;

std::string within(const std::string& folder, std::string_view name) {
    return fs::path{folder} / name;
}

// Adds what to do to a failure that the system's words leave open.
template <class Work>
auto with_remedy(Work work) {
    try {
        return work();
    } catch (const Error& error) {
        const auto says = [&](std::errc code) { return contains(error.what(), std::make_error_code(code).message()); };
        if (says(std::errc::permission_denied)) {
            fail(
                "{}; to share a store, give its folder and files the team's group, run chmod -R g+rwX and chmod g+s on "
                "it",
                error.what());
        }
        if (!says(std::errc::no_space_on_device) && !says(std::errc::file_too_large) &&
            !contains(error.what(), "quota"))
            throw;
        fail("{}; the store is as it was at its last commit, so make room and run the same command again",
             error.what());
    }
}

std::vector<std::string> names_in(const std::string& folder) {
    std::error_code error;
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder, error})
        names.push_back(entry.path().filename());
    if (error) fail("cannot list {}: {}", folder, error.message());
    return names;
}

// Nothing before the first commit.
std::optional<Manifest> read_manifest(const std::string& folder) {
    const std::string path = within(folder, manifest_name);
    std::error_code error;
    if (fs::status(path, error).type() == fs::file_type::not_found) {
        const std::vector<std::string> names = names_in(folder);
        const auto has = [&](std::string_view start) {
            return std::any_of(names.begin(), names.end(),
                               [&](const std::string& name) { return name.starts_with(start); });
        };
        // The first commit may have come in between.
        if (!has(manifest_name)) {
            if (has(segment_prefix)) fail("{} is missing; restore it from a backup, or ingest into a new store", path);
            return std::nullopt;
        }
    }
    return parse_manifest(read_file(path, max_manifest_bytes), path);
}

File lock_for_writing(const std::string& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) fail("cannot make {}: {}", folder, error.message());
    const std::vector<std::string> names = names_in(folder);
    const auto is_foreign = [](const std::string& name) { return !name.starts_with('.') && name != "lost+found"; };
    if (std::any_of(names.begin(), names.end(), is_foreign) && !is_store(folder)) {
        fail_usage("{} is neither a store nor empty; give --store a folder of its own", folder);
    }
    File lock = File::open(within(folder, writer_lock), O_RDWR | O_CREAT | O_NOFOLLOW);
    if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK) fail("another ingest is writing to {}; run this one when it has ended", folder);
        fail("cannot lock {}: {}; a store needs a file system with flock", lock.name(), system_reason());
    }
    return lock;
}

File open_reader_lock(const std::string& folder) {
    return File::open(within(folder, reader_lock), O_RDWR | O_CREAT | O_NOFOLLOW);
}

void sync_folder(const std::string& folder) {
    File::open(folder, O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace

bool is_store(const std::string& folder) {
    std::error_code error;
    if (fs::exists(within(folder, writer_lock), error)) return true;
    // A copy may have left out the hidden files.
    if (!fs::is_regular_file(within(folder, manifest_name), error)) return false;
    return with_remedy([&] { return File::open(within(folder, manifest_name), O_RDONLY).first_bytes(12); }) ==
           "sluice-store";
}

std::string segment_path(const std::string& folder, const Segment& segment) {
    return within(folder, segment.name);
}

Inventory read_inventory_of(const std::string& folder) {
    const std::string path = within(folder, inventory_name);
    std::error_code error;
    if (fs::status(path, error).type() == fs::file_type::not_found) return {};
    return parse_inventory(with_remedy([&] { return read_file(path, max_manifest_bytes); }), path);
}

StoreSnapshot::StoreSnapshot(std::string folder) : folder_{std::move(folder)} {
    with_remedy([&] {
        std::error_code error;
        if (fs::exists(within(folder_, reader_lock), error)) {
            lock_ = File::open(within(folder_, reader_lock), O_RDONLY);
            // Where there are no locks there is no writer either, so a failure does no harm.
            ::flock(lock_->descriptor(), LOCK_SH);
        }
        manifest_ = read_manifest(folder_).value_or(Manifest{});
    });
}

StoreWriter::StoreWriter(std::string folder)
    : folder_{std::move(folder)}, lock_{with_remedy([&] { return lock_for_writing(folder_); })} {
    with_remedy([&] {
        open_reader_lock(folder_);
        const std::optional<Manifest> found = read_manifest(folder_);
        manifest_ = found.value_or(Manifest{});
        if (!found) commit();
    });
    sweep();
}

void StoreWriter::replace(const std::vector<std::string>& old_names, const std::vector<Segment>& segments) {
    std::vector<Segment>& all = manifest_.segments;
    const std::set<std::string> old{old_names.begin(), old_names.end()};
    const auto is_old = [&](const Segment& segment) { return old.contains(segment.name); };
    const auto place = std::find_if(all.begin(), all.end(), is_old) - all.begin();
    std::erase_if(all, is_old);
    all.insert(all.begin() + place, segments.begin(), segments.end());
}

void StoreWriter::commit() {
    ++manifest_.generation;
    with_remedy([&] {
        replace_file(within(folder_, manifest_name), format_manifest(manifest_), Output::Path::own);
        sync_folder(folder_);
    });
}

void StoreWriter::replace_inventory(const Inventory& inventory) const {
    with_remedy([&] {
        Output output{within(folder_, inventory_name), Output::Path::own};
        output.share_like(within(folder_, manifest_name));
        output.write(format_inventory(inventory));
        output.commit();
        sync_folder(folder_);
    });
}

void StoreWriter::sweep() const {
    const File readers = with_remedy([&] { return open_reader_lock(folder_); });
    const bool is_unread = ::flock(readers.descriptor(), LOCK_EX | LOCK_NB) == 0;
    std::set<std::string_view> live;
    for (const Segment& segment : manifest_.segments) live.insert(segment.name);
    for (const std::string& name : names_in(folder_)) {
        const bool is_draft = name.starts_with(fmt::format(".{}", segment_prefix)) ||
                              name.starts_with(fmt::format(".{}.", manifest_name)) ||
                              name.starts_with(fmt::format(".{}.", inventory_name));
        const bool is_dead = name.starts_with(segment_prefix) && name.ends_with(".h5") && !live.contains(name);
        if (is_draft || (is_dead && is_unread)) ::unlink(within(folder_, name).c_str());
    }
}

void write_segment_file(const std::string& folder, std::string_view image, Segment& segment) {
    std::random_device random;
    segment.name = fmt::format("{}{:08x}{:08x}.h5", segment_prefix, random(), random());
    segment.bytes = std::ssize(image);
    segment.checksum = checksum_of(image);
    with_remedy([&] {
        Output output{segment_path(folder, segment), Output::Path::own};
        // Whoever could read the store before this ingest can read it afterwards.
        output.share_like(within(folder, manifest_name));
        output.write(image);
        output.commit();
        sync_folder(folder);
    });
}

}  // namespace sluice
