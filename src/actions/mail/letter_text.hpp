// The words of the one letter to a user, and of an account's digest. However many jobs they are about, they name only
// the few groups with most to gain, and count the rest.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "actions/mail/like_jobs.hpp"
#include "base/zone.hpp"

namespace sluice {

// For --stalled-gpu-jobs, whose warning stays a message of its own.
constexpr std::string_view stall_wording =
    "<GREETING>\n\nThese running jobs of yours on <CLUSTER> may have stalled. Their GPUs read busy,\n"
    "but the signs of work that they showed earlier have gone.\n\n<TABLE>\n<DIAGNOSIS>\n"
    "If a job no longer makes progress, you can free its GPUs:\n\n<COMMANDS>\n\n"
    "If all is well, you need do nothing. This check cancels no job.\n";

// It has at least one group or statement.
struct LetterContent {
    std::vector<LikeJobs> groups;
    std::vector<const Remark*> statements;

    // The one that would save most, such as "ask for fewer cores".
    const std::string& first_change() const;
};

// Broken between words, and with a line end. Control characters are written out.
std::string letter_paragraph(std::string_view text, std::string_view first = "", std::string_view indent = "");

// Paragraphs, each after an empty line.
std::string letter_text(const LetterContent& content, const Zone& zone);
std::string digest_text(const std::map<std::string, std::vector<LikeJobs>>& by_user, const Zone& zone);

}  // namespace sluice
