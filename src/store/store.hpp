// A store's folder: immutable segments, and a manifest that is replaced by rename. Whenever a writer dies, the manifest
// names only whole segments. There is one writer at a time, and a segment is deleted only while there is no reader.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "model/inventory.hpp"
#include "store/manifest.hpp"

namespace sluice {

// Also one whose first ingest was killed before its first commit.
bool is_store(const std::string& folder);

std::string segment_path(const std::string& folder, const Segment& segment);

// Empty if the store has none. An Error if it is damaged.
Inventory read_inventory_of(const std::string& folder);

// The store as it was when this was made. Its segments stay for as long as this lives.
class StoreSnapshot {
public:
    explicit StoreSnapshot(std::string folder);

    const std::string& folder() const { return folder_; }
    const Manifest& manifest() const { return manifest_; }

private:
    std::string folder_;
    std::optional<File> lock_;
    Manifest manifest_;
};

class StoreWriter {
public:
    // Makes the store if the folder is missing or empty. An Error if another writer has it.
    explicit StoreWriter(std::string folder);

    const std::string& folder() const { return folder_; }
    // Changes last only from `commit` on.
    Manifest& manifest() { return manifest_; }
    void replace(const std::vector<std::string>& old_names, const std::vector<Segment>& segments);
    void commit();
    // At once, whatever becomes of the manifest.
    void replace_inventory(const Inventory& inventory) const;
    // Deletes the segments that the manifest does not name, unless a reader may need them. No rank may be writing one.
    void sweep() const;

private:
    std::string folder_;
    File lock_;
    Manifest manifest_;
};

// Any rank of the writer's run may call this. It gives the segment its name, size and checksum.
void write_segment_file(const std::string& folder, std::string_view image, Segment& segment);

}  // namespace sluice
