#include "base/input_path.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/strangers.hpp"
#include "base/unpack.hpp"

namespace sluice {

std::string stamp_of(const File& archive) {
    return fmt::format("{} {} ", archive.size(), archive.modified_ns());
}

File InputPath::open() const {
    File file = File::open(path, O_RDONLY, name);
    if (!member) return file;
    // The members of another archive would lie elsewhere.
    if (!is_private && !member->stamp.starts_with(stamp_of(file)))
        fail("{} changed while it was read, or differs between nodes; run again when it is complete", name);
    file.narrow(member->offset, member->size);
    return file;
}

std::string InputPath::file_name() const {
    return std::filesystem::path{member ? member->place : name}.filename();
}

InputPath InputResolver::adopt(File file, const std::string& name) {
    copies_.push_back(std::move(file));
    return {name, copies_.back().private_path(), true};
}

void InputResolver::add(const InputPath& input, bool is_named, const Tick& tick, std::vector<InputPath>& inputs) {
    const bool is_packed = is_archive(input);
    for (InputPath& file : is_packed ? unpack(input, unpacked_, tick) : std::vector{input}) {
        tick(0);
        if (file.passed_over.empty() && (is_packed || !is_named)) file.passed_over = why_no_records(file);
        inputs.push_back(std::move(file));
    }
}

std::vector<InputPath> InputResolver::resolve(const std::vector<std::string>& paths, const Tick& tick,
                                              const FolderTaker& takes_folder) {
    std::vector<InputPath> inputs;
    std::set<std::filesystem::path> taken;
    std::error_code ignored;
    const auto is_read = [](const InputPath& input) { return input.passed_over.empty(); };
    for (const std::string& path : paths) {
        const std::size_t first = inputs.size();
        // Whether it holds a folder that was taken, or what an earlier path led to.
        bool holds_more = false;
        const auto take_once = [&](const std::string& folder) {
            const std::filesystem::path real = std::filesystem::canonical(folder, ignored);
            if (!taken.contains(real) && !(takes_folder && takes_folder(folder))) return false;
            taken.insert(real);
            return holds_more = true;
        };
        for (const std::string& name : list_files({path}, take_once)) {
            if (is_stream(name)) {
                add(adopt(copy_of_stream(name, tick), name == "-" ? "standard input" : name), true, tick, inputs);
            } else if (const auto real = std::filesystem::canonical(name, ignored); taken.contains(real)) {
                holds_more = true;
            } else {
                add({name, std::filesystem::absolute(name).string()}, name == path, tick, inputs);
                // It may yet be named itself.
                const bool is_stranger =
                    !inputs.empty() && inputs.back().name == name && !inputs.back().passed_over.empty();
                if (!is_stranger) taken.insert(real);
            }
        }
        const auto found = std::span{inputs}.subspan(first);
        if (!holds_more && !found.empty() && std::ranges::none_of(found, is_read)) {
            fail("{} has no file with records ({}); is it the right folder or archive?",
                 path == "-" ? "standard input" : path, found.front().passed_over_message());
        }
    }
    return inputs;
}

}  // namespace sluice
