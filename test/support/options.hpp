#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace incremental_load::support {

struct Option {
  std::string name;
  std::string default_value;  // kFlag for an option that takes no value
  std::string help;
};

inline constexpr const char* kFlag = "no";

// A command line of "--name value" and "--flag", then optionally "--" and further words.
class Options {
 public:
  // Throws std::invalid_argument for a word that is not among the known options.
  Options(const std::vector<Option>& known, const std::vector<std::string>& words);

  const std::string& text(const std::string& name) const { return values_.at(name); }
  double number(const std::string& name) const;
  int64_t integer(const std::string& name) const { return static_cast<int64_t>(number(name)); }
  bool flag(const std::string& name) const { return text(name) != kFlag; }
  const std::vector<std::string>& rest() const { return rest_; }

 private:
  std::map<std::string, std::string> values_;
  std::vector<std::string> rest_;
};

// The whole of a main(): handles --help and exceptions, and exits with 0 if the body returns true.
int run_main(int argc, char** argv, const std::vector<Option>& known,
             const std::function<bool(const Options&)>& body);

}  // namespace incremental_load::support
