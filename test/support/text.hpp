#pragma once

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

}  // namespace incremental_load::support
