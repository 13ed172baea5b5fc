#include "base/input_path.hpp"

#include <fcntl.h>

#include <filesystem>

#include "base/error.hpp"

namespace sluice {

File InputPath::open() const {
    return File::open(path, O_RDONLY, name);
}

InputPath InputResolver::adopt(File file, const std::string& name) {
    copies_.push_back(std::move(file));
    return {name, fmt::format("/proc/self/fd/{}", copies_.back().descriptor()), true};
}

std::vector<InputPath> InputResolver::resolve(const std::vector<std::string>& paths, const Tick& tick,
                                              const FolderTaker& takes_folder) {
    std::vector<InputPath> inputs;
    for (const std::string& name : list_files(paths, takes_folder)) {
        if (is_stream(name)) {
            inputs.push_back(adopt(copy_of_stream(name, tick), name == "-" ? "standard input" : name));
        } else {
            inputs.push_back({name, std::filesystem::absolute(name).string()});
        }
    }
    return inputs;
}

}  // namespace sluice
