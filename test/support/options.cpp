#include "support/options.hpp"

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "support/connection.hpp"

namespace incremental_load::support {
namespace {

void print_help(const std::vector<Option>& known) {
  for (const Option& option : known) {
    const bool has_default = option.default_value != kFlag && !option.default_value.empty();
    std::cout << "  --" << std::left << std::setw(16) << option.name << option.help
              << (has_default ? " (" + option.default_value + ")" : "") << '\n';
  }
}

}  // namespace

Options::Options(const std::vector<Option>& known, const std::vector<std::string>& words) {
  for (const Option& option : known) values_[option.name] = option.default_value;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      rest_.assign(word + 1, words.end());
      break;
    }
    const auto option = std::find_if(known.begin(), known.end(),
                                     [&](const Option& o) { return "--" + o.name == *word; });
    if (option == known.end()) throw std::invalid_argument("unknown option " + *word);
    if (option->default_value == kFlag) {
      values_[option->name] = "yes";
    } else if (++word == words.end()) {
      throw std::invalid_argument("--" + option->name + " needs a value");
    } else {
      values_[option->name] = *word;
    }
  }
}

double Options::number(const std::string& name) const {
  char* end = nullptr;
  const double value = std::strtod(text(name).c_str(), &end);
  if (text(name).empty() || *end != '\0' || !(value >= 0)) {
    throw std::invalid_argument("--" + name + " needs a number, not \"" + text(name) + "\"");
  }
  return value;
}

int run_main(int argc, char** argv, const std::vector<Option>& known,
             const std::function<bool(const Options&)>& body) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::cout << std::unitbuf;
  if (std::find(words.begin(), words.end(), "--help") != words.end()) {
    print_help(known);
    return EXIT_SUCCESS;
  }
  try {
    return body(Options(known, words)) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const SqlError& error) {
    std::cerr << error.what() << "\nin: " << error.statement() << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return EXIT_FAILURE;
}

}  // namespace incremental_load::support
