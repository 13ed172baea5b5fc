// The names behind the ids in slurmdbd's archives, from a saved passwd file and saved tables of sacctmgr.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace sluice {

class NameTables {
public:
    // Reads the file if `head`, the start of its content, shows it to be such a table.
    bool take(const File& file, std::string_view head);

    // Each is empty for an id without a name, and an Error if two files disagree on it.
    std::string qos(std::int64_t id) const { return find(qos_, id); }
    std::string tres(std::int64_t id) const;
    // From a saved passwd, else from the association, else from this machine unless a passwd was saved.
    std::string user(std::int64_t uid, const std::string& cluster, std::int64_t association);

    // The ids under which steps record their use of GPUs.
    std::vector<std::int64_t> gpu_usage_ids() const;

private:
    struct Entry {
        std::string name;
        std::string file;
        std::string dissenting_file;
    };
    using Table = std::map<std::int64_t, Entry>;

    static void add(Table& table, std::int64_t id, std::string_view name, const std::string& file);
    static std::string find(const Table& table, std::int64_t id);
    void read_passwd(const File& file);
    void read_sacctmgr(const File& file);

    Table users_;
    Table qos_;
    Table tres_;
    std::map<std::string, Table> associations_;  // by cluster
    std::map<std::int64_t, std::string> local_users_;
};

}  // namespace sluice
