// The configuration, and Jobstats' config.py. An appfile's site is left out, since reading one may look up host names.
#include "config/config_file.hpp"
#include "config/python_literals.hpp"
#include "config/site_options.hpp"
#include "config/yaml_text.hpp"
#include "fuzz/target.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    for (const auto& [name, value] : read_python_literals(bytes)) require(value.line > 0);
    const std::string plain = plain_yaml(std::string{bytes});
    const YamlFault fault = find_yaml_fault(plain, 9);
    require(fault.line >= 1 && fault.line <= 9 && !fault.advice.empty());

    const MemoryFile memory{bytes};
    ConfigFile file{memory.input().path};
    const std::vector<std::string> stems{"low-gpu-efficiency"};
    file.check_defaults(site_options);
    std::vector<Section> sections = file.sections(stems, site_options);
    sections.push_back(file.top_level(site_options, stems));
    for (const Section& section : sections) {
        for (const Option& option : site_options) {
            const bool is_number = option.type == Option::Type::number || option.type == Option::Type::count;
            if (is_number && section.has(option.key)) require(section.number(option.key) >= 0);
            if (option.type == Option::Type::map) require(section.list(option.key).size() % 2 == 0);
        }
    }
}

}  // namespace sluice
