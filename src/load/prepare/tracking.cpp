#include "load/prepare/tracking.hpp"

#include "capture/structure/bounds.hpp"
#include "pg/catalog/relation.hpp"

namespace incremental_load::load {
namespace {

SourceTable source_table(reader::Origin origin) {
  return {origin, capture::members_of(origin.relation, origin.with_children)};
}

void track_compared(const plan::SourcePtr& source, const reader::Compared& what,
                    Tracking& tracking) {
  const auto [entry, is_new] = tracking.compared.try_emplace(source, ComparedSource{what});
  if (!is_new || what.when == reader::Compared::When::kAlways) return;
  for (const auto& [origin, numbers] : what.tables) {
    if (pg::call(get_rel_relkind, origin.relation) == RELKIND_MATVIEW) {
      entry->second.materialized_views.insert(origin.relation);
      continue;
    }
    const std::vector<pg::TableColumn> columns = pg::columns_of(origin.relation);
    for (const capture::Member& member : source_table(origin).members) {
      entry->second.channels.insert(member.channel);
      std::set<AttrNumber>& tracked = tracking.interests[member.channel];
      for (size_t i = 0; i < columns.size(); ++i) {
        if (numbers.contains(columns[i].number)) tracked.insert(member.numbers[i]);
      }
    }
  }
}

}  // namespace

Tracking Tracking::none(const reader::Tables& known) {
  Tracking tracking;
  for (const auto& [origin, source] : known.all()) tracking.tables[source] = source_table(origin);
  return tracking;
}

Tracking Tracking::of_parts(const plan::Parts& parts, const reader::Tables& known) {
  Tracking tracking;
  for (const auto& [origin, source] : known.all()) {
    if (source->sharding) tracking.distributed[source] = origin.relation;
    if (source->is_compared || source->sharding) continue;
    SourceTable& table = tracking.tables[source] = source_table(origin);
    table.is_named = known.go_by_names();
    for (const capture::Member& member : table.members) {
      const Oid child = member.channel.table;
      if (child != origin.relation)
        table.children[child] = capture::to_text(capture::checked_bounds(child, origin.relation));
    }
  }
  for (const plan::Part& part : parts) {
    for (const plan::SourcePtr& source : plan::sources_of(part.query.op)) {
      if (source->is_compared) track_compared(source, known.compared().at(source), tracking);
    }
    plan::for_each_op(part.query.op, [&](const plan::OpPtr& op) {
      const auto* scan = op->as<plan::Scan>();
      if (scan == nullptr || !tracking.tables.contains(scan->source)) return;
      SourceTable& table = tracking.tables.at(scan->source);
      for (const auto& [position, column] : scan->columns) table.scanned.insert(position);
      for (const capture::Member& member : table.members) {
        std::set<AttrNumber>& numbers = tracking.interests[member.channel];
        for (const auto& [position, column] : scan->columns)
          numbers.insert(member.numbers[position]);
      }
    });
  }
  return tracking;
}

Tracking Tracking::of_whole_query(const plan::SourcePtr& source, const reader::Compared& query) {
  Tracking tracking;
  track_compared(source, query, tracking);
  return tracking;
}

std::set<plan::SourcePtr> Tracking::sources_reading(Oid relation) const {
  std::set<plan::SourcePtr> found;
  for (const auto& [source, table] : tables) {
    if (table.origin.relation == relation) found.insert(source);
  }
  for (const auto& [source, each] : compared) {
    if (each.what.tables.contains({relation, true}) || each.what.tables.contains({relation, false}))
      found.insert(source);
  }
  return found;
}

std::set<capture::Channel> Tracking::own_channels() const {
  std::set<capture::Channel> channels;
  for (const auto& [source, table] : tables) {
    for (const auto& [child, bounds] : table.children) channels.insert({child});
    if (table.is_named) channels.insert({table.origin.relation});
  }
  for (const auto& [source, each] : compared) {
    for (const capture::Channel channel : each.channels) channels.erase(channel);
  }
  return channels;
}

bool Tracking::is_futile() const {
  return interests.empty() && distributed.empty() && !compared.empty() &&
         std::ranges::all_of(compared, [](const auto& each) {
           return each.second.what.when == reader::Compared::When::kAlways;
         });
}

}  // namespace incremental_load::load
