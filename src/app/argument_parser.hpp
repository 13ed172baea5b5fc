// Command lines as Python's argparse takes them, since crontabs were written for it: `--name value`, `--name=value`,
// and any unambiguous start of a long name. A mistyped name gets a suggestion.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "base/numbers.hpp"

namespace sluice {

class ArgumentParser {
public:
    ArgumentParser(const std::string& program, const std::string& description, const std::string& footer);
    ~ArgumentParser();

    // Options added from now on stand under this heading in the help. A shortened name means one of JDS's options
    // where it can, so that new options never make an old crontab ambiguous.
    void begin_group(const std::string& heading);
    void set_from_jds(bool from_jds);

    // `names` is such as "-d,--days". Of a repeated option that takes one value, the last counts.
    void add_flag(const std::string& names, bool& target, const std::string& help);
    void add_text(const std::string& names, const std::string& placeholder, std::string& target,
                  const std::string& help);
    void add_texts(const std::string& names, const std::string& placeholder, std::vector<std::string>& target,
                   const std::string& help);
    void add_count(const std::string& names, const std::string& placeholder, Maybe& target, const std::string& help,
                   std::int64_t least = 1);
    // Each use gives one text, such as a list with commas. An empty one is refused.
    void add_repeatable(const std::string& names, const std::string& placeholder, std::vector<std::string>& target,
                        const std::string& help);
    // `take` is offered each argument that belongs to no option, and says whether it has a use for it.
    void take_others(std::function<bool(const std::string&)> take);

    // Gives the text to print, if help or the version was asked for. Wrong usage is an Error.
    std::optional<std::string> parse(std::vector<std::string> arguments, const std::vector<std::string>& commands = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace sluice
