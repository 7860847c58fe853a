#include "load/changes/compared_provider.hpp"

extern "C" {
#include <utils/date.h>
}

namespace incremental_load::load {
namespace {

using When = reader::Compared::When;

constexpr const char* kDateVersion = "date";

bool may_have_changed(const ComparedSource& source, const capture::ChangeWindow& window,
                      const Versions& before, const Versions& now) {
  const auto is_new = [&](const std::string& name) {
    return !before.contains(name) || before.at(name) != now.at(name);
  };
  const auto is_written = [&](capture::Channel each) {
    return window.gap(each) || window.images(each) > 0 || !window.moves(each).empty();
  };
  return source.what.when == When::kAlways ||
         (source.what.when == When::kAlsoDaily && is_new(kDateVersion)) ||
         std::ranges::any_of(source.channels, is_written) ||
         std::ranges::any_of(source.materialized_views,
                             [&](Oid view) { return is_new(std::to_string(view)); });
}

}  // namespace

Versions current_versions(const Tracking& tracking) {
  Versions versions;
  for (const auto& [source, each] : tracking.compared) {
    if (each.what.when == When::kAlsoDaily)
      versions[kDateVersion] = std::to_string(pg::call(GetSQLCurrentDate));
    for (const Oid view : each.materialized_views)
      versions[std::to_string(view)] = reader::version_of_materialized_view(view);
  }
  return versions;
}

ComparedProvider::ComparedProvider(const ComparedSource& source,
                                   const capture::ChangeWindow& window, const Versions& before,
                                   const Versions& now) {
  if (may_have_changed(source, window, before, now)) changes_ = Gap{source.what.why.reason};
}

std::unique_ptr<pg::RowStore> ComparedProvider::read(const std::vector<size_t>&) const {
  throw std::logic_error("a compared source was asked for its changed rows");
}

}  // namespace incremental_load::load
