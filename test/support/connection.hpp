#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace incremental_load::support {

// An error from the server. A lost connection has no SQLSTATE of its own, and is given 08006.
class SqlError : public std::runtime_error {
 public:
  SqlError(std::string sqlstate, const std::string& message, std::string statement);

  const std::string& sqlstate() const { return sqlstate_; }
  const std::string& statement() const { return statement_; }
  bool is_connection_loss() const { return sqlstate_ == "08006"; }
  bool is_cancel() const { return sqlstate_ == "57014"; }

 private:
  std::string sqlstate_;
  std::string statement_;
};

// Rows as text. NULL reads as the empty string.
class Result {
 public:
  explicit Result(PGresult* result) : result_(result, PQclear) {}

  int rows() const { return PQntuples(result_.get()); }
  int columns() const { return PQnfields(result_.get()); }
  std::string column_name(int column) const { return PQfname(result_.get(), column); }
  bool is_null(int row, int column) const { return PQgetisnull(result_.get(), row, column) != 0; }
  std::string text(int row = 0, int column = 0) const;
  std::string text(int row, const char* column) const;
  int64_t integer(int row = 0, int column = 0) const { return std::stoll(text(row, column)); }
  int64_t integer(int row, const char* column) const { return std::stoll(text(row, column)); }
  std::vector<std::string> column(int column = 0) const;

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

// A connection to the server that the PG* variables name. Warnings are kept, and lesser
// notices are dropped.
class Connection {
 public:
  // Empty names mean PGDATABASE, PGUSER and PGHOST.
  explicit Connection(const std::string& database = "", const std::string& role = "",
                      const std::string& host = "");

  // Runs one or more statements and returns the last one's result, or throws SqlError.
  Result execute(const std::string& sql);

  // Ends a transaction block, failed or not, if one is open.
  void roll_back_if_open();

  // Those that came since the last call.
  std::vector<std::string> take_warnings() { return std::exchange(*warnings_, {}); }

  int backend_pid() const { return PQbackendPID(connection_.get()); }

 private:
  // On the heap, so that libpq still finds it after a move.
  std::unique_ptr<std::vector<std::string>> warnings_ =
      std::make_unique<std::vector<std::string>>();
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

// Connects once the server accepts connections again, as after a crash.
Connection connect_patiently(const std::string& database = "", const std::string& host = "");

// Drops the database if it exists, and makes it anew.
void recreate_database(const std::string& name, const std::string& host = "");

// A statement that makes a role with no right but to log in, unless it exists.
std::string role_creation(const std::string& name);

std::string quote_literal(std::string_view text);

}  // namespace incremental_load::support
