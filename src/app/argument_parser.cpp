#include "app/argument_parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

std::string trim_lines(std::string text) {
    text.erase(text.find_last_not_of(" \n") + 1);
    return text.erase(0, text.find_first_not_of(" \n"));
}

}  // namespace

struct ArgumentParser::State {
    CLI::App app;
    // These are kept from CLI11, whose newer versions would reflow their columns.
    std::string description;
    std::string footer;
    std::string group = "Options";
    bool from_jds = false;
    std::function<bool(const std::string&)> take_other;
    std::vector<std::string> names{"--help", "--version"};
    std::vector<std::string> jds_names{"--help"};

    CLI::Option* note(CLI::Option* option) {
        for (const std::string& name : option->get_lnames()) {
            names.push_back("--" + name);
            if (from_jds) jds_names.push_back("--" + name);
        }
        return option->group(group);
    }

    std::string complete(const std::string& name) const {
        if (is_listed(names, name)) return name;
        for (const auto* list : {&jds_names, &names}) {
            std::vector<std::string> matches;
            std::copy_if(list->begin(), list->end(), std::back_inserter(matches),
                         [&](auto& each) { return each.starts_with(name); });
            if (matches.size() == 1) return matches.front();
            if (!matches.empty()) fail_usage("{} could be {}", name, join(matches, " or "));
        }
        const std::string hint = suggestion(name, names);
        fail_usage("unknown option {}{}", name, hint.empty() ? "; see " + app.get_name() + " --help" : hint);
    }
};

ArgumentParser::ArgumentParser(const std::string& program, const std::string& description, const std::string& footer)
    : state_{std::make_unique<State>()} {
    state_->description = description;
    state_->footer = footer;
    state_->app.name(program)->allow_extras();
    state_->app.set_version_flag("--version", "sluice " SLUICE_VERSION, "Print the version and exit");
    state_->app.get_formatter()->column_width(34);
}

ArgumentParser::~ArgumentParser() = default;

void ArgumentParser::begin_group(const std::string& heading) {
    state_->group = heading;
}

void ArgumentParser::set_from_jds(bool from_jds) {
    state_->from_jds = from_jds;
}

void ArgumentParser::add_flag(const std::string& names, bool& target, const std::string& help) {
    state_->note(state_->app.add_flag(names, target, help));
}

void ArgumentParser::add_text(const std::string& names, const std::string& placeholder, std::string& target,
                              const std::string& help) {
    state_->note(state_->app.add_option(names, target, help))->option_text(placeholder)->take_last();
}

void ArgumentParser::add_texts(const std::string& names, const std::string& placeholder,
                               std::vector<std::string>& target, const std::string& help) {
    state_->note(state_->app.add_option(names, target, help))->option_text(placeholder + "...");
}

void ArgumentParser::add_repeatable(const std::string& names, const std::string& placeholder,
                                    std::vector<std::string>& target, const std::string& help) {
    const std::function<void(const std::string&)> take = [names, &target](const std::string& text) {
        if (trim(text).empty()) fail_usage("{} lacks its value", comma_list(names).back());
        target.push_back(text);
    };
    state_->note(state_->app.add_option_function(names, take, help))->option_text(placeholder)->trigger_on_parse();
}

void ArgumentParser::take_others(std::function<bool(const std::string&)> take) {
    state_->take_other = std::move(take);
}

void ArgumentParser::add_count(const std::string& names, const std::string& placeholder, Maybe& target,
                               const std::string& help, std::int64_t least) {
    const std::function<void(const std::string&)> take = [names, least, &target](const std::string& text) {
        constexpr std::int64_t most = 1'000'000;
        target = parse_digits(text);
        if (!target || *target < least || *target > most) {
            fail_usage("{} must be a whole number from {} to {}, not {}", comma_list(names).back(), least, most,
                       excerpt(text));
        }
    };
    state_->note(state_->app.add_option_function(names, take, help))->option_text(placeholder)->take_last();
}

std::optional<std::string> ArgumentParser::parse(std::vector<std::string> arguments,
                                                 const std::vector<std::string>& commands) {
    CLI::App& app = state_->app;
    for (auto argument = arguments.begin(); argument != arguments.end() && *argument != "--"; ++argument) {
        if (!argument->starts_with("--")) continue;
        const std::size_t equals = std::min(argument->find('='), argument->size());
        // CLI11 would take the next argument for the value.
        if (equals + 1 == argument->size()) fail_usage("{} lacks its value", *argument);
        argument->replace(0, equals, state_->complete(argument->substr(0, equals)));
    }
    std::reverse(arguments.begin(), arguments.end());
    try {
        app.parse(arguments);
    } catch (const CLI::CallForHelp&) {
        const std::string footer = state_->footer.empty() ? "" : "\n" + state_->footer + "\n";
        return fmt::format("{}\n\n{}\n{}", trim_lines(state_->description), trim_lines(app.help()), footer);
    } catch (const CLI::CallForVersion& version) {
        return std::string{version.what()} + "\n";
    } catch (const CLI::ParseError& error) {
        fail_usage("{}; see {} --help", error.what(), app.get_name());
    }
    for (const std::string& extra : app.remaining()) {
        if (extra == "--" || (state_->take_other && state_->take_other(extra))) continue;
        if (is_listed(commands, extra)) fail_usage("{} must come first, before any option", extra);
        std::vector<std::string> known = commands;
        known.insert(known.end(), state_->names.begin(), state_->names.end());
        const std::string hint = suggestion(extra, known);
        fail_usage("unexpected argument {}{}", excerpt(extra),
                   hint.empty() ? "; see " + app.get_name() + " --help" : hint);
    }
    return std::nullopt;
}

}  // namespace sluice
