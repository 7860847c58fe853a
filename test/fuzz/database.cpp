#include "fuzz/database.hpp"

#include <iostream>
#include <stdexcept>
#include <vector>

#include "fuzz/data/drawn_types.hpp"
#include "fuzz/data/settings.hpp"
#include "support/text.hpp"

namespace incremental_load::fuzz {
namespace {

using support::fill;
using support::join;

// Some runs are called with the schema "decoy" before pg_catalog, and must use nothing of it.
constexpr const char* kSetup = R"({0};
DO $$ BEGIN EXECUTE format('GRANT CREATE ON DATABASE %I TO {1}', current_database()); END $$;
CREATE SCHEMA IF NOT EXISTS contrib;
CREATE EXTENSION IF NOT EXISTS citext SCHEMA contrib;
DROP SCHEMA IF EXISTS decoy, {2} CASCADE;
CREATE SCHEMA decoy;
CREATE OR REPLACE FUNCTION contrib.in_full(anyelement) RETURNS text
    LANGUAGE sql SET extra_float_digits = 1 AS 'SELECT $1::text';
CREATE OR REPLACE FUNCTION contrib.row_count(relation regclass, OUT total bigint)
    LANGUAGE plpgsql AS 'BEGIN EXECUTE ''SELECT count(*) FROM '' || relation INTO total; END';
CREATE OR REPLACE FUNCTION contrib.inflate(relation regclass) RETURNS void SECURITY DEFINER
    BEGIN ATOMIC
        UPDATE pg_class SET reltuples = 1e5 * relpages WHERE relpages > 0 AND
            (oid = relation OR oid IN (SELECT inhrelid FROM pg_inherits WHERE inhparent = relation));
    END;
GRANT USAGE ON SCHEMA contrib, decoy TO PUBLIC;
CREATE FUNCTION decoy.differ(int, int) RETURNS bool IMMUTABLE RETURN $1 <> $2;
CREATE OPERATOR decoy.= (FUNCTION = decoy.differ, LEFTARG = int, RIGHTARG = int);
CREATE AGGREGATE decoy.sum(int) (SFUNC = int84mi, STYPE = bigint, INITCOND = 7);
CREATE AGGREGATE decoy.count(*) (SFUNC = int8inc, STYPE = bigint, INITCOND = 7);
CREATE DOMAIN decoy.text AS bool)";

void require_valid_values(support::Connection& connection, const TypeSample& type) {
  try {
    connection.execute(fill("BEGIN; CREATE SCHEMA {0}; SET search_path = {1}; {2}; SELECT {3}",
                            {kSchema, kSearchPath, join(type.definitions, "; "),
                             join(with_typed_values(type).values)}));
  } catch (const support::SqlError& error) {
    if (error.sqlstate() != "0A000") throw;  // the server was built without ICU or XML
    std::cout << "Queries on " << type.name << " will be skipped: " << error.what() << '\n';
  }
  connection.execute("ROLLBACK");
}

}  // namespace

std::string database_setup(bool uses_extension) {
  return (uses_extension ? "CREATE EXTENSION IF NOT EXISTS incremental_load;\n" : "") +
         fill(kSetup, {support::role_creation(kRole), kRole, kSchema});
}

void require_all_types(support::Connection& connection) {
  std::vector<std::string> names = types_without_input();
  for (const TypeSample& type : base_types()) {
    require_valid_values(connection, type);
    names.push_back(type.name);
  }
  for (std::string& name : names) name = support::quote_literal(name);
  const std::vector<std::string> missing = connection
                                               .execute(fill(R"(
              SELECT oid::regtype FROM pg_type
              WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype NOT IN ('c', 'p')
              EXCEPT SELECT objid FROM pg_depend WHERE classid = 'pg_type'::regclass AND deptype = 'e'
              EXCEPT SELECT typarray FROM pg_type
              EXCEPT SELECT to_regtype(name) FROM unnest(ARRAY[{0}]) name)",
                                                             {join(names)}))
                                               .column();
  if (missing.empty()) return;
  throw std::runtime_error("test/fuzz/data/base_types.cpp lacks these types: " + join(missing));
}

}  // namespace incremental_load::fuzz
