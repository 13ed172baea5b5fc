// The forms in which results can be written.
#pragma once

namespace sluice {

enum class Format { text, json, jsonl, csv, html, prometheus };

}  // namespace sluice
