#include "config/python_literals.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace sluice {
namespace {

struct Token {
    enum class Kind { word, string, sign } kind;
    std::string text;

    bool is(std::string_view sign) const { return kind == Kind::sign && text == sign; }
};

bool in_word(char c) {
    return is_letter(c) || is_digit(c) || c == '_';
}

// One with an escape that is not worth knowing becomes a sign, which no literal has.
Token take_string(std::string_view& rest, bool is_raw) {
    const std::string quote(rest.starts_with(std::string(3, rest[0])) ? 3 : 1, rest[0]);
    Token token{Token::Kind::string, ""};
    for (rest.remove_prefix(quote.size()); !rest.empty() && !rest.starts_with(quote); rest.remove_prefix(1)) {
        if (rest[0] == '\\' && rest.size() > 1) {
            rest.remove_prefix(1);
            if (!is_raw && contains("abfnrtvxuUN01234567\n", rest.substr(0, 1))) token.kind = Token::Kind::sign;
            if (is_raw || !contains("\\'\"", rest.substr(0, 1))) token.text += '\\';
        }
        token.text += rest[0];
    }
    rest.remove_prefix(std::min(rest.size(), quote.size()));
    return token;
}

// Up to a line end outside brackets and strings.
std::vector<Token> take_statement(std::string_view& rest) {
    std::vector<Token> tokens;
    for (int depth = 0; !rest.empty() && (rest[0] != '\n' || depth > 0);) {
        const bool is_raw = rest.starts_with("r\"") || rest.starts_with("r'");
        if (is_raw) rest.remove_prefix(1);
        if (rest[0] == '"' || rest[0] == '\'') {
            tokens.push_back(take_string(rest, is_raw));
        } else if (in_word(rest[0])) {
            const auto length = std::find_if_not(rest.begin(), rest.end(), in_word) - rest.begin();
            tokens.push_back({Token::Kind::word, std::string{rest.substr(0, static_cast<std::size_t>(length))}});
            rest.remove_prefix(tokens.back().text.size());
        } else if (rest[0] == '#') {
            rest.remove_prefix(std::min(rest.size(), rest.find('\n')));
        } else {
            depth += contains("([{", rest.substr(0, 1)) ? 1 : contains(")]}", rest.substr(0, 1)) ? -1 : 0;
            if (!is_blank(rest[0]) && rest[0] != '\n') tokens.push_back({Token::Kind::sign, std::string{rest[0]}});
            rest.remove_prefix(1);
        }
    }
    rest.remove_prefix(std::min<std::size_t>(1, rest.size()));
    return tokens;
}

std::optional<std::string> scalar_of(const Token& token) {
    if (token.kind == Token::Kind::string) return token.text;
    if (token.kind == Token::Kind::sign) return std::nullopt;
    if (token.text == "None") return "";
    return token.text == "True" || token.text == "False" || is_digit(token.text[0]) ? std::optional{token.text}
                                                                                    : std::nullopt;
}

// `tokens` are the name, "=", and the value.
bool read_value(const std::vector<Token>& tokens, PythonValue& value) {
    if (tokens.size() == 3) {
        value.text = scalar_of(tokens[2]).value_or("");
        return scalar_of(tokens[2]).has_value();
    }
    if (!tokens[2].is("{") || !tokens.back().is("}")) return false;
    for (std::size_t at = 3; at + 1 < tokens.size(); at += 4) {
        if (at + 3 >= tokens.size() || !scalar_of(tokens[at]) || !tokens[at + 1].is(":") || !scalar_of(tokens[at + 2]))
            return false;
        if (!tokens[at + 3].is(",") && at + 4 != tokens.size()) return false;
        value.entries[tokens[at].text] = *scalar_of(tokens[at + 2]);
    }
    return true;
}

}  // namespace

std::map<std::string, PythonValue, std::less<>> read_python_literals(std::string_view source) {
    std::map<std::string, PythonValue, std::less<>> values;
    int line = 1;
    for (std::string_view rest = without_bom(source); !rest.empty();) {
        const std::string_view before = rest;
        const std::vector<Token> tokens = take_statement(rest);
        const bool assigns = std::any_of(tokens.begin(), tokens.end(),
                                         [](const Token& token) { return token.is("=") || token.is("."); });
        if (assigns && tokens.size() >= 3 && tokens[0].kind == Token::Kind::word) {
            PythonValue& value = values[tokens[0].text] = {line, false, {}, {}};
            value.is_literal = !is_blank(before[0]) && tokens[1].is("=") && read_value(tokens, value);
        }
        line += static_cast<int>(std::count(before.begin(), before.end() - std::ssize(rest), '\n'));
    }
    return values;
}

}  // namespace sluice
