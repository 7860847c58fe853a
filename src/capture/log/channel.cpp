#include "capture/log/channel.hpp"

#include "pg/catalog/relation.hpp"

extern "C" {
#include <catalog/pg_inherits.h>
}

namespace incremental_load::capture {

std::string describe(Channel channel) {
  return (channel.kind == ChannelKind::kSource ? "source " : "target ") +
         pg::quoted(pg::display_name(channel.table));
}

std::vector<Member> members_of(Oid source, bool with_children) {
  const std::vector<pg::TableColumn> columns = pg::columns_of(source);
  std::vector<Oid> family = {source};
  if (pg::call(get_rel_relkind, source) == RELKIND_PARTITIONED_TABLE) {
    if (!with_children) return {};
  } else if (with_children && pg::call(has_subclass, source)) {
    family = pg::with_descendants(source);
  }
  std::vector<Member> members;
  for (const Oid table : family) {
    Member& member = members.emplace_back(Member{{table}, {}});
    for (const pg::TableColumn& column : columns) {
      member.numbers.push_back(table == source ? column.number
                                               : pg::call(get_attnum, table, column.name.c_str()));
    }
  }
  return members;
}

}  // namespace incremental_load::capture
