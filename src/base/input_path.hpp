// The files behind the paths that a user gave, in a form that other ranks can open and that can be read again.
#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

namespace sluice {

struct InputPath {
    std::string name;         // as given, for messages
    std::string path;         // absolute
    bool is_private = false;  // a copy of a pipe, which only the process that made it can open

    File open() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(name, path, is_private);
    }
};

// Holds the copies of pipes for as long as it lives.
class InputResolver {
public:
    std::vector<InputPath> resolve(const std::vector<std::string>& paths, const Tick& tick,
                                   const FolderTaker& takes_folder = {});
    InputPath adopt(File file, const std::string& name);

private:
    std::vector<File> copies_;
};

}  // namespace sluice
