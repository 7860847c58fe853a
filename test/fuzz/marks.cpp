#include "fuzz/marks.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

// A part is written as: kOpen, its kind, its serial number, kBody, its SQL, kClose.
constexpr char kOpen = '\1';
constexpr char kBody = '\2';
constexpr char kClose = '\3';
constexpr char kList = '\4';
constexpr char kComma = '\5';

struct Span {
  char kind;
  int serial;
  size_t begin;
  size_t end;
};

std::string marked(char kind, int serial, const std::string& sql) {
  return std::string{kOpen, kind} + std::to_string(serial) + kBody + sql + kClose;
}

std::vector<Span> spans_in(const std::string& sql) {
  std::vector<Span> spans;
  std::vector<size_t> open;
  for (size_t at = 0; at < sql.size(); ++at) {
    if (sql[at] == kOpen) {
      open.push_back(spans.size());
      spans.push_back({sql[at + 1], std::stoi(sql.substr(at + 2, 9)), at, at});
    } else if (sql[at] == kClose) {
      spans[open.back()].end = at + 1;
      open.pop_back();
    }
  }
  return spans;
}

}  // namespace

std::string Marker::mark(Part part, const std::string& sql) {
  return marked(static_cast<char>(part), next_serial(), sql);
}

std::string Marker::expression(Type type, const std::string& sql) {
  return marked(static_cast<char>(type), next_serial(), sql);
}

std::string Marker::optional_list(const std::vector<std::string>& items) {
  std::string list(1, kList);
  for (const std::string& item : items) list += list_item(next_serial(), item);
  return list;
}

std::string optional_with(int serial, const std::string& sql) {
  return marked(static_cast<char>(Part::kOptional), serial, sql);
}

std::string list_item(int serial, const std::string& sql) {
  return serial == 0 ? kComma + sql : optional_with(serial, kComma + sql);
}

std::string list_of(const std::vector<std::string>& items) {
  return kList + support::join(items, "");
}

std::string unmarked(const std::string& sql) {
  std::string plain;
  bool is_list_start = false;
  for (size_t at = 0; at < sql.size(); ++at) {
    if (sql[at] == kOpen) {
      at = sql.find(kBody, at);
    } else if (sql[at] != kClose) {
      if (sql[at] == kComma) {
        plain += is_list_start ? "" : ", ";
      } else if (sql[at] != kList) {
        plain += sql[at];
      }
      is_list_start = sql[at] == kList;
    }
  }
  return plain;
}

std::vector<int> serials_in(const std::string& sql) {
  std::vector<int> serials;
  for (const Span& span : spans_in(sql)) {
    if (std::ranges::count(serials, span.serial) == 0) serials.push_back(span.serial);
  }
  return serials;
}

std::vector<Simplification> simplifications(const std::string& sql, int serial) {
  const std::vector<Span> spans = spans_in(sql);
  const auto part = std::ranges::find(spans, serial, &Span::serial);
  if (part == spans.end()) return {};
  if (part->kind == static_cast<char>(Part::kOptional)) return {{serial, ""}};

  std::vector<Simplification> found;
  for (const std::string& constant : plainest_values(static_cast<Type>(part->kind))) {
    found.push_back({serial, constant});
  }
  for (auto inner = part + 1; inner != spans.end() && inner->begin < part->end; ++inner) {
    if (inner->kind != part->kind) continue;
    found.push_back({serial, sql.substr(inner->begin, inner->end - inner->begin)});
  }
  return found;
}

std::string simplified(const std::string& sql, const Simplification& simplification) {
  std::string result;
  size_t copied = 0;
  for (const Span& span : spans_in(sql)) {
    if (span.serial != simplification.serial || span.begin < copied) continue;
    result.append(sql, copied, span.begin - copied).append(simplification.replacement);
    copied = span.end;
  }
  return result.append(sql, copied);
}

}  // namespace incremental_load::fuzz
