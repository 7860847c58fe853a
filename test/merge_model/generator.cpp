#include "merge_model/generator.hpp"

#include "support/connection.hpp"
#include "support/text.hpp"

namespace incremental_load::merge_model {
namespace {

constexpr int kShops = 4;

std::string literal(const std::string& value) {
  return value == kNull ? "NULL" : support::quote_literal(value);
}

Mechanics random_mechanics(support::Random& random) {
  Mechanics mechanics;
  mechanics.rejects = random.percent(40);
  mechanics.is_bag = random.percent(10);
  if (mechanics.is_bag) return mechanics;
  mechanics.history = random.word({"none", "table", "scd2", "satellite"});
  mechanics.on_missing = mechanics.keeps_versions() ? random.word({"delete", "delete", "keep"})
                                                    : random.word({"delete", "keep", "mark"});
  mechanics.keeps_on_change = random.percent(10);
  mechanics.ignores_note = random.percent(30);
  mechanics.keeps_origin = random.percent(30);
  mechanics.has_version = random.percent(35);
  mechanics.has_stamp = random.percent(30);
  mechanics.has_hash = random.percent(30);
  return mechanics;
}

}  // namespace

Generator::Generator(uint64_t seed)
    : random_(seed),
      mechanics_(random_mechanics(random_)),
      settings_("SET work_mem = '" + random_.word({"64kB", "4MB"}) + "'"),
      key_count_(random_.percent(15) ? 1500 : random_.between(1, 30)),
      item_is_money_(random_.percent(20)),
      staging_is_text_(random_.percent(30)),
      is_partitioned_(random_.percent(20)),
      is_indexed_(random_.percent(60)) {}

std::string Generator::create_staging() const {
  const std::string columns =
      staging_is_text_
          ? R"("Version" text, origin text, note text, amount text, label text, item text, shop text)"
          : std::string("shop int, item ") + (item_is_money_ ? "money" : "text") +
                ", label text, amount numeric, note text, origin int, \"Version\" int";
  return "CREATE TABLE staging (" + columns + "); CREATE TABLE scope (shop bigint)";
}

std::string Generator::create_target(const std::string& name) const {
  std::string sql = "CREATE TABLE " + name + " (shop int, item " +
                    (item_is_money_ ? "money" : "text") +
                    ", label text, amount numeric CHECK (amount >= 0), note text, origin int, "
                    "version int";
  std::string index = "shop, item";
  if (mechanics_.on_missing == "mark") sql += ", deleted_at timestamptz";
  if (mechanics_.history == "scd2") {
    sql += ", valid_from timestamptz, valid_to timestamptz";
    index += ", valid_from";
  } else if (mechanics_.history == "satellite") {
    sql += ", loaded_at timestamptz, is_deleted boolean";
    index += ", loaded_at";
  }
  if (mechanics_.has_stamp) sql += ", stamp timestamptz";
  if (mechanics_.has_hash) sql += ", hash bytea";
  // Few rows on a page make a small table count as a large one.
  const std::string sparse = " WITH (fillfactor = 10);";
  if (is_partitioned_) {
    sql += ") PARTITION BY LIST (label); CREATE TABLE " + name + "_a PARTITION OF " + name +
           " FOR VALUES IN ('a')" + sparse + " CREATE TABLE " + name + "_rest PARTITION OF " +
           name + " DEFAULT" + sparse;
  } else {
    sql += ")" + sparse;
  }
  if (!is_indexed_) return sql;
  const bool is_unique = !is_partitioned_ && !mechanics_.is_bag;
  return sql + (is_unique ? " CREATE UNIQUE" : " CREATE") + " INDEX ON " + name + " (" + index +
         (is_unique ? ") NULLS NOT DISTINCT" : ")");
}

std::string Generator::arguments() const {
  std::string text = ", on_missing => '" + mechanics_.on_missing + "'";
  text += ", history => '" + mechanics_.history + "'";
  if (!mechanics_.is_bag) text += ", key => '{shop, item}'";
  if (mechanics_.keeps_on_change) text += ", on_change => 'keep'";
  if (mechanics_.ignores_note) text += ", ignore_columns => '{note}'";
  if (mechanics_.keeps_origin) text += ", keep_columns => '{origin}'";
  if (mechanics_.has_version) text += ", version_column => 'version'";
  if (mechanics_.has_stamp) text += ", stamp_column => 'stamp'";
  if (mechanics_.has_hash) text += ", hash_column => 'hash'";
  if (mechanics_.rejects) text += ", on_bad_row => 'reject'";
  return text;
}

Key Generator::key(int number) const {
  const int shop = number % kShops;
  const int item = number / kShops;
  return {shop == 1 ? kNull : std::to_string(shop), item == 1 ? kNull : std::to_string(item)};
}

Row Generator::changed(Row row) {
  if (random_.percent(30)) row[kLabel] = random_.word({"a", "b", "", kNull});
  if (random_.percent(30)) row[kAmount] = random_.word({"1.0", "1.00", "2", kNull});
  if (random_.percent(60)) row[kVersion] = random_.word({"1", "2", "3", "10", kNull});
  return row;
}

std::vector<Row> Generator::rows_for(const Key& key) {
  if (random_.percent(25)) return {};
  const Row empty = {key.first, key.second, kNull, kNull, kNull, kNull, kNull};
  Row& row = last_rows_.try_emplace(key, empty).first->second;
  row = changed(row);
  if (random_.percent(30)) row[kNote] = random_.word({"x", "y", kNull});
  if (random_.percent(30)) row[kOrigin] = random_.word({"7", "-8", kNull});
  std::vector<Row> rows = {row};
  while (random_.percent(mechanics_.is_bag ? 40 : bad_percent_)) rows.push_back(changed(row));
  if (mechanics_.has_version && row[kVersion] != kNull && random_.percent(20)) {
    rows.push_back(changed(row));
    rows.back()[kVersion] = "0";
  }
  rows = random_.shuffled(rows);
  if (random_.percent(bad_percent_)) {
    rows.front()[kAmount] = staging_is_text_ && random_.percent(50) ? kUncastable : kForbidden;
  }
  return rows;
}

std::string Generator::advance() {
  // A bad row fails every batch that holds it, so the batch after it replaces all rows.
  const bool renews_all = batch_.time++ == 0 || (bad_percent_ > 0 && !mechanics_.rejects);
  bad_percent_ = random_.percent(mechanics_.rejects ? 70 : 15) ? (key_count_ > 100 ? 1 : 10) : 0;
  const int share = renews_all ? 100 : random_.pick<int>({2, 10, 40});
  std::set<Key> touched;
  std::vector<Row> added;
  for (int number = 0; number < key_count_; ++number) {
    if (!random_.percent(share)) continue;
    touched.insert(key(number));
    for (const Row& row : rows_for(key(number))) added.push_back(row);
  }
  std::erase_if(batch_.rows, [&](const Row& row) {
    return touched.contains({row[kShop], row[kItem]});
  });
  std::vector<std::string> names;
  for (const auto& [shop, item] : touched) names.push_back(shop + "/" + item);
  std::string sql =
      "DELETE FROM staging WHERE coalesce(shop::text, '~') || '/' || "
      "coalesce(item::numeric::int::text, '~') = ANY ('{" +
      support::join(names) + "}'); DELETE FROM scope;";
  std::vector<std::string> tuples;
  for (const Row& row : added) {
    batch_.rows.push_back(row);
    std::vector<std::string> values;
    for (const std::string& value : row) values.push_back(literal(value));
    tuples.push_back("(" + support::join(values) + ")");
  }
  if (!tuples.empty()) {
    sql += " INSERT INTO staging (shop, item, label, amount, note, origin, \"Version\") VALUES " +
           support::join(tuples) + ";";
  }
  batch_.scope.reset();
  if (random_.percent(30)) {
    batch_.scope.emplace();
    for (int rows = random_.below(4); rows > 0; --rows) {
      const std::string shop = key(random_.below(kShops)).first;
      batch_.scope->insert(shop);
      sql += " INSERT INTO scope VALUES (" + literal(shop) + ");";
    }
  }
  return sql;
}

}  // namespace incremental_load::merge_model
