// The files behind the paths that a user gave, in a form that other ranks can open and that can be read again.
// An archive stands for its members, as a folder does for its files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace sluice {

// Where an archive's member lies in the file that holds its bytes: a plain tar file, or else a temporary one.
struct ArchiveMember {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::string place = {};  // its absolute path, if the archive were a folder
    std::string stamp = {};  // changes whenever the archive does; empty if that came through a pipe

    template <class Archive>
    void serialize(Archive& archive) {
        archive(offset, size, place, stamp);
    }
};

// The start of its members' stamps.
std::string stamp_of(const File& archive);

struct InputPath {
    std::string name;         // as given, or archive:member, for messages
    std::string path;         // absolute
    bool is_private = false;  // a copy of a pipe or a member, which only the process that made it can open
    std::optional<ArchiveMember> member = {};
    std::string passed_over = {};  // why it is not to be read, if so

    File open() const;
    // The path by which the user knows it.
    const std::string& place() const { return member ? member->place : path; }
    // Without any folder or archive.
    std::string file_name() const;
    std::string passed_over_message() const { return "passed over " + name + ": " + passed_over; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(name, path, is_private, member, passed_over);
    }
};

// Holds the copies of pipes and members for as long as it lives.
class InputResolver {
public:
    // A file that was found in a folder or an archive may be `passed_over`. It is an Error if all under a path are.
    std::vector<InputPath> resolve(const std::vector<std::string>& paths, const Tick& tick,
                                   const FolderTaker& takes_folder = {});
    InputPath adopt(File file, const std::string& name);

private:
    void add(const InputPath& input, bool is_named, const Tick& tick, std::vector<InputPath>& inputs);

    std::vector<File> copies_;
    std::optional<File> unpacked_;
};

}  // namespace sluice
