#include "base/input_path.hpp"

#include <fcntl.h>

#include <filesystem>

#include "base/error.hpp"

namespace sluice {

File InputPath::open() const {
    return File::open(path, O_RDONLY, name);
}

std::vector<InputPath> InputResolver::resolve(const std::vector<std::string>& paths, const Tick& tick) {
    std::vector<InputPath> inputs;
    for (const std::string& name : list_files(paths)) {
        if (is_stream(name)) {
            copies_.push_back(copy_of_stream(name, tick));
            const std::string path = fmt::format("/proc/self/fd/{}", copies_.back().descriptor());
            inputs.push_back({name == "-" ? "standard input" : name, path, true});
        } else {
            inputs.push_back({name, std::filesystem::absolute(name).string()});
        }
    }
    return inputs;
}

}  // namespace sluice
