#include "load/changes/log_provider.hpp"

#include "load/changes/lost_ranges.hpp"
#include "load/changes/signed_store.hpp"
#include "pg/catalog/privileges.hpp"
#include "pg/statement/statement.hpp"
#include "pg/statement/table_scan.hpp"

extern "C" {
#include <utils/rls.h>
}

namespace incremental_load::load {
namespace {

// A copy that has more rows, and a greater share of its source, could make the run a full one.
constexpr int64 kFewCopiedRows = 5000;
constexpr double kSmallShareCopied = 0.05;

std::string prefix_of_children(const plan::Source& source) { return source.identity + " child "; }

// A partition's rows are the parent's to read. A child's may be kept by its own extension, as those
// of a compressed chunk are, so it takes a query, and one without ONLY.
void add_all_rows(Oid table, const std::vector<pg::TableColumn>& columns,
                  capture::NetChanges& net) {
  if (!pg::call(get_rel_relispartition, table)) {
    std::vector<std::string> names;
    for (const pg::TableColumn& column : columns) names.push_back(pg::sql_identifier(column.name));
    pg::execute({"SELECT " + pg::join(names, ", ") + " FROM " + pg::sql_name(table) +
                 " WHERE tableoid = " + std::to_string(table) + "::oid"},
                [&](TupleTableSlot* row) { net.add(row->tts_values, row->tts_isnull, true); });
    return;
  }
  std::vector<int> numbers;
  for (const pg::TableColumn& column : columns)
    numbers.push_back(pg::call(get_attnum, table, column.name.c_str()));
  std::vector<Datum> values(columns.size());
  const auto nulls = std::make_unique<bool[]>(columns.size());
  pg::scan_table(pg::OpenRelation(table, AccessShareLock), GetActiveSnapshot(),
                 [&](TupleTableSlot* row) {
                   pg::call([&] {
                     for (size_t i = 0; i < numbers.size(); ++i)
                       values[i] = slot_getattr(row, numbers[i], &nulls[i]);
                   });
                   net.add(values.data(), nulls.get(), true);
                   return true;
                 });
}

bool may_query(Oid child) {
  return pg::may_select(child, GetUserId()) &&
         pg::call(check_enable_rls, child, InvalidOid, true) != RLS_ENABLED;
}

}  // namespace

Families current_families(const Tracking& tracking) {
  Families families;
  for (const auto& [source, table] : tracking.tables) {
    if (table.is_named) families[source->identity] = std::to_string(table.origin.relation);
    for (const auto& [child, bounds] : table.children)
      families[prefix_of_children(*source) + std::to_string(child)] = bounds;
  }
  return families;
}

LogProvider::LogProvider(const PlannedLoad& load, const plan::SourcePtr& source,
                         const capture::ChangeWindow& window, const Families& before)
    : table_(load.sources.tables.at(source)), window_(window) {
  if (table_.members.empty()) return;
  const capture::Member& root = table_.members.front();
  const auto named = before.find(source->identity);
  if (named != before.end() && named->second != std::to_string(root.channel.table)) {
    gap_ = {capture::describe(root.channel) + " is another table now"};
  } else if (const std::optional<std::string> reason = window.gap(root.channel)) {
    gap_ = {*reason};
  } else {
    take_from_log(load, source, root);
    take_children(load, source, before);
  }
  const auto boundless = std::ranges::find(losses_, capture::Bounds{}, &Loss::bounds);
  if (!gap_ && boundless != losses_.end()) gap_ = {boundless->reason};
}

void LogProvider::take_from_log(const PlannedLoad& load, const plan::SourcePtr& source,
                                const capture::Member& member) {
  const capture::Moves& moves = window_.moves(member.channel);
  capture::Corrections corrections =
      capture::corrections_for(moves, [&](const capture::Move& move) {
        const int64 rows = move.copied_rows.value_or(0);
        return rows > kFewCopiedRows && can_follow_loss(load, source, move.bounds) &&
               static_cast<double>(rows) >
                   kSmallShareCopied * pg::estimated_rows(member.channel.table);
      });
  for (capture::Bounds& bounds : corrections.losses) {
    losses_.push_back({std::move(bounds),
                       OidIsValid(moves.front().stay)
                           ? "a partition of " + capture::describe(member.channel) +
                                 " was truncated, detached or dropped, with too many rows to log"
                           : capture::describe(member.channel) + " was truncated or rewritten"});
  }
  for (const Oid table : corrections.new_tables) add_new_table(table);
  has_copies_ |= corrections.copied_rows > 0;
  const int64 images = window_.images(member.channel) - corrections.void_rows;
  if (images <= 0) return;
  rows_ += images;
  logged_.push_back({&member, std::move(corrections.void_stays)});
}

// One that cannot be followed counts as having gone and come again.
void LogProvider::take_children(const PlannedLoad& load, const plan::SourcePtr& source,
                                const Families& before) {
  const std::string prefix = prefix_of_children(*source);
  const std::string came_or_went = "an inheritance child of " +
                                   capture::describe(table_.members.front().channel) +
                                   " came or went";
  std::map<std::string, std::string> gone;
  for (auto each = before.lower_bound(prefix);
       each != before.end() && each->first.starts_with(prefix); ++each) {
    gone.emplace(each->first, came_or_went);
  }
  for (const capture::Member& member : std::span(table_.members).subspan(1)) {
    const Oid child = member.channel.table;
    const std::string name = prefix + std::to_string(child);
    const std::optional<std::string> gap = window_.gap(member.channel);
    if (before.contains(name) && !gap && before.at(name) == table_.children.at(child)) {
      gone.erase(name);
      take_from_log(load, source, member);
      continue;
    }
    if (gap && before.contains(name)) gone[name] = *gap;
    if (!may_query(child)) gap_ = {gone.contains(name) ? gone[name] : came_or_went};
    add_new_table(child);
  }
  for (const auto& [name, reason] : gone)
    losses_.push_back({capture::bounds_from_text(before.at(name)), reason});
}

void LogProvider::add_new_table(Oid table) {
  const pg::TableSize size = pg::estimated_size(pg::OpenRelation(table, AccessShareLock));
  if (size.pages == 0 && pg::call(get_rel_relispartition, table)) return;
  new_tables_.insert(table);
  rows_ += static_cast<int64>(pg::present_rows(table, false)) + 1;
}

Changes LogProvider::changes() const {
  if (gap_) return *gap_;
  if (rows_ == 0) return NoChanges{};
  return SignedRows{rows_};
}

void LogProvider::feed(const std::vector<size_t>& attributes,
                       capture::NetChanges::Consumer consume) const {
  const std::vector<pg::TableColumn> columns =
      columns_at(pg::columns_of(table_.origin.relation), attributes);
  capture::NetChanges net(columns, std::move(consume));
  for (const auto& [member, void_stays] : logged_) {
    std::vector<AttrNumber> numbers;
    for (const size_t position : attributes) numbers.push_back(member->numbers[position]);
    net.read(member->channel, window_.range(), numbers, void_stays);
  }
  for (const Oid table : new_tables_) add_all_rows(table, columns, net);
  net.finish();
}

std::unique_ptr<pg::RowStore> LogProvider::read(const std::vector<size_t>& attributes) const {
  std::unique_ptr<pg::RowStore> rows =
      make_signed_store(columns_at(pg::columns_of(table_.origin.relation), attributes));
  feed(attributes, SignedWriter(*rows));
  return rows;
}

std::optional<int64> LogProvider::net_count() const {
  if (has_copies_ && !net_count_) {
    int64 rows = 0;
    feed({table_.scanned.begin(), table_.scanned.end()},
         [&](const Datum*, const bool*, bool) { ++rows; });
    net_count_ = rows;
  }
  return net_count_;
}

}  // namespace incremental_load::load
