#include "fuzz/data/schema.hpp"

#include <algorithm>

#include "fuzz/data/drawn_types.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using support::fill;
using support::join;

bool is_external(const Table& table, const TableColumn& column) {
  return table.has_external_text && column.type == Type::kText;
}

}  // namespace

Schema::Schema(support::Random& random, Marker& marker, std::optional<Equality> drawn_equality)
    : random_(random),
      marker_(marker),
      domain_(random.pick<int>({3, 4, 5, 6, 8, 12})),
      null_percent_(random.pick<int>({0, 10, 15, 30})) {
  for (const Type type : {Type::kDrawn, Type::kSpelled}) {
    if (!drawn_equality) break;
    TypeSample sample =
        draw_type(random_, drawn_column(type) + "_type", *drawn_equality, has_spellings(type));
    // Few values make for joins that match and groups of several rows.
    sample.values = random_.shuffled(sample.values);
    sample.values.resize(std::min<size_t>(sample.values.size(), domain_ + 1));
    samples_[type] = sample;
  }
  for (int count = random_.between(2, 4); count > 0; --count)
    tables_.push_back(random_table(count));
}

void Schema::turn_into_histories() {
  const std::map<std::string, Type> columns = {{"b", Type::kInt},        {"n", Type::kNumeric},
                                               {"d", Type::kDate},       {"at", Type::kInstant},
                                               {"ts", Type::kLocalTime}, {"x", Type::kFloat}};
  for (Table& table : tables_) {
    table.columns.resize(2);
    table.has_external_text = false;
    table.id_domain += table.key == Table::Key::kNone ? 0 : 20;
    for (const auto& [name, type] : columns) {
      table.columns.push_back({name, type, type_name(type), random_.percent(60)});
    }
  }
}

void Schema::prepare_for_shards() {
  for (Table& table : tables_) {
    if (table.key == Table::Key::kNullableId) table.key = Table::Key::kId;
    table.columns[0].is_nullable = false;
    if (table.key == Table::Key::kNone) table.columns[1].is_nullable = random_.percent(30);
  }
}

std::string drawn_column(Type type) { return {static_cast<char>(type)}; }

Type Schema::random_type() const {
  const std::vector<Type> types = {Type::kInt,   Type::kBigint, Type::kNumeric, Type::kText,
                                   Type::kDate,  Type::kBool,   Type::kArray,   Type::kJsonb,
                                   Type::kDrawn, Type::kSpelled};
  const int drawn = has_drawn_types() ? 45 : 0;
  return types[random_.weighted({34, 18, 20, 12, 5, 5, 4, 2, drawn, drawn})];
}

std::string Schema::constant(Type type) const {
  if (is_drawn(type)) return random_.pick(sample(type).values);
  return cast(random_value(random_, type, domain_), type);
}

std::string Schema::cast(const std::string& sql, Type type) const {
  return sql + "::" + (is_drawn(type) ? sample(type).name : type_name(type));
}

std::vector<std::string> Schema::type_definitions() const {
  if (!has_drawn_types()) return {};
  std::vector<std::string> definitions = sample(Type::kDrawn).definitions;
  support::append(definitions, sample(Type::kSpelled).definitions);
  definitions.push_back(first_spelling_function(sample(Type::kSpelled)));
  return definitions;
}

Equality Schema::equality_of(const TableColumn& column) const {
  return is_drawn(column.type) ? sample(column.type).equality : Equality::kSorts;
}

Table Schema::random_table(int number) {
  Table table;
  table.name = "t" + std::to_string(number);
  table.key = static_cast<Table::Key>(random_.weighted({35, 45, 12, 8}));
  table.id_domain = table.key == Table::Key::kNone ? domain_ : domain_ + 4;
  if (random_.percent(15)) {
    table.partition_column = table.key == Table::Key::kNone ? "a" : "id";
  } else {
    table.is_inherited = table.key == Table::Key::kNone && random_.percent(10);
  }

  table.columns = {{"id", Type::kInt, "int", !table.has_primary_key()},
                   {"a", Type::kInt, "int", table.key != Table::Key::kIdAndA}};
  const auto add = [&](int percent, const char* name, Type type, const std::string& declared) {
    if (random_.percent(percent))
      table.columns.push_back({name, type, declared, random_.percent(85)});
  };
  add(50, "b", Type::kInt, "int");
  add(50, "big", Type::kBigint, "bigint");
  add(70, "n", Type::kNumeric, "numeric");
  add(60, random_.percent(80) ? "s" : R"("Odd ""name")", Type::kText,
      random_.percent(75) ? "text" : "varchar(20)");
  table.has_external_text = table.columns.back().declared_type == "text" && random_.percent(20);
  add(30, "d", Type::kDate, "date");
  add(30, "f", Type::kBool, "bool");
  add(30, "arr", Type::kArray, "int[]");
  add(20, "j", Type::kJsonb, "jsonb");
  for (const auto& [type, drawn] : samples_) add(100, drawn_column(type).c_str(), type, drawn.name);
  return table;
}

// The second partition has its columns in another order than its parent.
std::vector<std::string> Schema::children(const Table& table) {
  if (table.is_inherited)
    return {fill("CREATE TABLE {0}_0 (extra int) INHERITS ({0})", {table.name})};
  if (table.partition_column.empty()) return {};
  std::vector<std::string> reversed;
  for (const TableColumn& column : table.columns) {
    reversed.insert(reversed.begin(), column.name + " " + column.declared_type +
                                          (column.is_nullable ? "" : " NOT NULL"));
  }
  return {fill("CREATE TABLE {0}_0 PARTITION OF {0} FOR VALUES IN (0, 2, 5, 7)", {table.name}),
          fill("CREATE TABLE {0}_1 ({1}); ALTER TABLE {0} ATTACH PARTITION {0}_1 DEFAULT",
               {table.name, join(reversed)})};
}

std::vector<std::string> Schema::creation(const Table& table) {
  std::vector<std::string> parts;
  for (const TableColumn& column : table.columns) {
    parts.push_back(column.name + " " + column.declared_type +
                    (column.is_nullable ? "" : " NOT NULL"));
  }
  std::string definition = join(parts);
  if (table.key == Table::Key::kId) definition += marker_.optional(", PRIMARY KEY (id)");
  if (table.key == Table::Key::kIdAndA) definition += marker_.optional(", PRIMARY KEY (id, a)");
  if (table.key == Table::Key::kNullableId) definition += marker_.optional(", UNIQUE (id)");

  const int children_serial = marker_.next_serial();
  std::vector<std::string> statements = {fill("CREATE TABLE {0} ({1})", {table.name, definition})};
  if (!table.partition_column.empty()) {
    statements[0] +=
        optional_with(children_serial, " PARTITION BY LIST (" + table.partition_column + ")");
  }
  for (const std::string& child : children(table)) {
    statements.push_back(optional_with(children_serial, child));
  }
  for (const TableColumn& column : table.columns) {
    if (!is_external(table, column)) continue;
    statements.push_back(marker_.optional(
        fill("ALTER TABLE {0} ALTER {1} SET STORAGE EXTERNAL", {table.name, column.name})));
  }
  const TableColumn indexed = random_.pick(table.columns);
  if (random_.percent(35) && !is_external(table, indexed) &&
      equality_of(indexed) >= Equality::kGroups) {
    statements.push_back(marker_.optional(
        fill("CREATE INDEX ON {0} {1}({2})",
             {table.name, equality_of(indexed) == Equality::kSorts ? "" : "USING hash ",
              indexed.name})));
  }
  if (random_.percent(95))
    statements.push_back(insertion(table, random_.between(domain_ / 2 + 2, domain_ + 8)));
  if (random_.percent(25)) statements.push_back(marker_.optional("ANALYZE " + table.name));
  return statements;
}

std::string Schema::value(const Table& table, const TableColumn& column) {
  if (column.is_nullable && random_.percent(null_percent_)) return "NULL";
  if (is_drawn(column.type)) return constant(column.type);
  if (is_external(table, column) && random_.percent(50)) {
    return random_.word({"repeat('a', 2100)", "repeat('a', 2099) || 'b'"});
  }
  return random_value(random_, column.type, column.name == "id" ? table.id_domain : domain_);
}

std::string Schema::insertion(const Table& table, int rows) {
  std::vector<std::string> tuples;
  while (static_cast<int>(tuples.size()) < rows) {
    std::vector<std::string> values;
    for (const TableColumn& column : table.columns) values.push_back(value(table, column));
    tuples.push_back("(" + join(values) + ")");
    if (random_.percent(12)) tuples.push_back(tuples.back());
  }
  return marker_.optional(
      fill("INSERT INTO {0}{1} VALUES {2}{3}",
           {table.name, table.is_inherited && random_.percent(50) ? marker_.optional("_0") : "",
            marker_.optional_list(tuples),
            table.key == Table::Key::kNone ? "" : " ON CONFLICT DO NOTHING"}));
}

std::string Schema::some_rows(const Table& table) {
  const TableColumn column = random_.pick(table.columns);
  const std::string id = std::to_string(random_.below(table.id_domain));
  switch (random_.weighted({58, 12, equality_of(column) == Equality::kNone ? 0 : 14, 4, 9, 3})) {
    case 0:  // one row, even if it has a twin
      return fill("(tableoid, ctid) = (SELECT tableoid, ctid FROM {0} r ORDER BY {1} LIMIT 1)",
                  {table.name, "md5(r::text || " + id + ")"});
    case 1:
      return "id = " + id;
    case 2:
      return column.name + " = " + value(table, column);
    case 3:
      return column.name + " IS NULL";
    case 4:
      return "id > " + id;
    default:
      return "true";
  }
}

std::string Schema::assignment(const Table& table, const TableColumn& column) {
  if (random_.percent(5)) return column.name + " = " + column.name;
  if (column.type == Type::kNumeric && random_.percent(25)) {
    return random_.word({"n = n * 1.0", "n = trim_scale(n)"});
  }
  if (is_number(column.type) && random_.percent(20)) return fill("{0} = {0} + 1", {column.name});
  return column.name + " = " + value(table, column);
}

std::string Schema::update(const Table& table, const std::string& query) {
  const int key_columns = table.key == Table::Key::kIdAndA ? 2 : table.key != Table::Key::kNone;
  std::vector<TableColumn> columns(table.columns.begin() + key_columns, table.columns.end());
  if (columns.empty()) return id_update(table);
  columns = random_.shuffled(columns);
  if (random_.percent(85)) {
    std::stable_partition(columns.begin(), columns.end(), [&](const TableColumn& column) {
      return query.find("." + column.name) != std::string::npos;
    });
  }
  std::vector<std::string> assignments;
  for (const TableColumn& column : columns) {
    assignments.push_back(assignment(table, column));
    if (random_.percent(60)) break;
  }
  return fill("UPDATE {0} SET {1} WHERE {2}",
              {table.name, marker_.optional_list(assignments), some_rows(table)});
}

std::string Schema::id_update(const Table& table) {
  return fill(
      "UPDATE {0} SET id = {1} WHERE id = {2} AND NOT EXISTS (SELECT FROM {0} WHERE id = {1})",
      {table.name, std::to_string(random_.below(table.id_domain)),
       std::to_string(random_.below(table.id_domain))});
}

std::string Schema::change(const Table& table, const std::string& query) {
  switch (random_.weighted({32, 38, 8, 22})) {
    case 0:
      return insertion(table, random_.pick<int>({1, 1, 1, 2, 4}));
    case 1:
      return marker_.optional(update(table, query));
    case 2:
      return marker_.optional(id_update(table));
    default:
      return marker_.optional("DELETE FROM " + table.name + " WHERE " + some_rows(table));
  }
}

// Enough copies of each row that statistics, too, call the groups large.
std::string Schema::multiplication(const Table& table) {
  std::vector<std::string> values;
  for (const TableColumn& column : table.columns) values.push_back(column.name);
  if (table.key != Table::Key::kNone) values[0] = "id + 100 * copy";
  return marker_.optional(
      fill("INSERT INTO {0} SELECT {1} FROM {0}, generate_series(1, 35) copy; ANALYZE {0}",
           {table.name, join(values)}));
}

std::vector<std::string> Schema::inflation(const Table& table) {
  std::vector<std::string> statements = {insertion(table, random_.between(4, 16))};
  for (const TableColumn& column : table.columns) {
    if (is_external(table, column) || is_drawn(column.type) || random_.percent(35)) continue;
    statements.push_back(marker_.optional(
        fill(random_.percent(70) ? "CREATE INDEX ON {0} (a, {1})" : "CREATE INDEX ON {0} ({1})",
             {table.name, column.name})));
  }
  statements.push_back(marker_.optional(fill("ANALYZE {0}; SELECT inflate('{0}')", {table.name})));
  return statements;
}

std::string Schema::truncation(const Table& table) {
  const bool has_child = table.is_inherited || !table.partition_column.empty();
  return marker_.optional("TRUNCATE " + table.name +
                          (has_child && random_.percent(50) ? "_0" : ""));
}

}  // namespace incremental_load::fuzz
