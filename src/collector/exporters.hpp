// A node's exporters, scraped over HTTP all at once, so that a slow one holds up no other.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "collector/scrape.hpp"

namespace sluice {

constexpr std::size_t max_exporters = 8;

struct Exporter {
    std::string url;
    std::string name;  // the URL without its password or query, which the spool and the log may show
    std::string host;
    // What its answers have shown so far. Copies stand for the same exporter, and share it.
    std::shared_ptr<GpusInPercent> in_percent = std::make_shared<GpusInPercent>();
};

// "HOST:PORT", or a URL; the path is /metrics unless it has one. Anything else is a usage Error.
Exporter parse_exporter(const std::string& text);

// Adds each one's entries, or its gap. No proxy is used and no redirect followed.
void scrape_exporters(const std::vector<Exporter>& exporters, const MetricTable& table,
                      std::chrono::milliseconds timeout, SpoolRecord& record);

}  // namespace sluice
