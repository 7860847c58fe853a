#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace incremental_load::support {

inline std::string join(const std::vector<std::string>& items, std::string_view separator = ", ") {
  std::string joined;
  for (size_t i = 0; i < items.size(); ++i) joined.append(i == 0 ? "" : separator).append(items[i]);
  return joined;
}

inline std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// Puts the values in place of {0} to {9}. Being a list, they are evaluated from left to right.
inline std::string fill(std::string_view pattern, const std::vector<std::string>& values) {
  std::string filled;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '{' && at + 2 < pattern.size() && pattern[at + 2] == '}' &&
        pattern[at + 1] >= '0' && pattern[at + 1] <= '9') {
      filled += values.at(pattern[at + 1] - '0');
      at += 2;
    } else {
      filled += pattern[at];
    }
  }
  return filled;
}

template <typename T>
void append(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

// The items of a list that has commas between them.
inline std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

}  // namespace incremental_load::support
