#include "fuzz/data/twins.hpp"

#include "support/text.hpp"

namespace incremental_load::fuzz {

using support::fill;

// Citus sends values as text, so they must print exactly.
std::string twin_setup() {
  return R"(
    DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET citus.enable_unsupported_feature_messages = off;
        ALTER DATABASE %1$I SET citus.shard_count = 3;
        ALTER DATABASE %1$I SET citus.max_adaptive_executor_pool_size = 1;
        ALTER DATABASE %1$I SET citus.multi_shard_modify_mode = sequential', current_database()); END $$;
    CREATE OR REPLACE PROCEDURE contrib.copy_to_twin(name text, condition text) LANGUAGE plpgsql
        SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 1
        SET client_encoding = UTF8 SET quote_all_identifiers = off SET search_path = pg_catalog AS $$
    BEGIN
        IF to_regclass('twin.' || name) IS NULL THEN RETURN; END IF;
        EXECUTE format('DELETE FROM twin.%I WHERE %s', name, condition);
        EXECUTE format('INSERT INTO twin.%I SELECT * FROM fuzz.%1$I WHERE %s', name, condition);
    END $$;
    CREATE OR REPLACE FUNCTION contrib.follow_in_twin() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        CALL contrib.copy_to_twin(TG_ARGV[0], format('id IN (%L, %L)', OLD.id, NEW.id));
        RETURN NULL;
    END $$)";
}

std::string twin_creation(const Table& table, support::Random& random) {
  const bool is_partitioned = !table.partition_column.empty();
  if (table.is_inherited || random.percent(6)) return "";
  std::string sql = "CREATE TABLE twin.{0} (LIKE {0} INCLUDING INDEXES INCLUDING STORAGE)";
  if (is_partitioned)
    sql += " PARTITION BY LIST ({1}); CREATE TABLE twin.{0}_all PARTITION OF twin.{0} DEFAULT";
  const bool may_go_by_a = !table.columns[1].is_nullable;
  sql += !is_partitioned && random.percent(22)
             ? "; SELECT create_reference_table('twin.{0}')"
             : fill("; SELECT create_distributed_table('twin.{0}', '{1}'{2})",
                    {"{0}", may_go_by_a && random.percent(60) ? "a" : "id",
                     random.percent(8) ? ", shard_count => 2" : ""});
  return fill(sql + "; CREATE TRIGGER twin AFTER INSERT OR UPDATE OR DELETE ON {0} FOR EACH ROW " +
                  "EXECUTE FUNCTION follow_in_twin({0}); ",
              {table.name, table.partition_column}) +
         twin_refill(table);
}

std::string twin_refill(const Table& table) {
  return fill("CALL contrib.copy_to_twin('{0}', 'true')", {table.name});
}

}  // namespace incremental_load::fuzz
