#include "support/connection.hpp"

#include <array>
#include <chrono>
#include <thread>
#include <utility>

namespace incremental_load::support {
namespace {

void keep_if_warning(void* warnings, const PGresult* notice) {
  const char* severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
  if (severity == nullptr || std::string_view(severity) != "WARNING") return;
  static_cast<std::vector<std::string>*>(warnings)->emplace_back(PQresultErrorMessage(notice));
}

}  // namespace

SqlError::SqlError(std::string sqlstate, const std::string& message, std::string statement)
    : std::runtime_error(sqlstate + " " + message.substr(0, message.find_last_not_of('\n') + 1)),
      sqlstate_(std::move(sqlstate)),
      statement_(std::move(statement)) {}

std::string Result::text(int row, int column) const {
  if (row >= rows() || column < 0 || column >= columns()) {
    throw std::out_of_range("the result has no such row or column");
  }
  return PQgetvalue(result_.get(), row, column);
}

std::string Result::text(int row, const char* column) const {
  return text(row, PQfnumber(result_.get(), column));
}

std::vector<std::string> Result::column(int column) const {
  std::vector<std::string> values;
  for (int row = 0; row < rows(); ++row) values.push_back(text(row, column));
  return values;
}

Connection::Connection(const std::string& database, const std::string& role,
                       const std::string& host)
    : connection_(nullptr, PQfinish) {
  const std::array<const char*, 4> keywords = {"dbname", "user", "host", nullptr};
  const std::array<const char*, 4> values = {database.c_str(), role.c_str(), host.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(keywords.data(), values.data(), 0));
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw SqlError("08006", PQerrorMessage(connection_.get()), "");
  }
  PQsetNoticeReceiver(connection_.get(), keep_if_warning, warnings_.get());
}

Result Connection::execute(const std::string& sql) {
  PGresult* raw = PQexec(connection_.get(), sql.c_str());
  Result result(raw);
  if (PQresultStatus(raw) != PGRES_FATAL_ERROR) return result;

  const char* sqlstate = PQresultErrorField(raw, PG_DIAG_SQLSTATE);
  const bool is_lost = sqlstate == nullptr || PQstatus(connection_.get()) != CONNECTION_OK;
  throw SqlError(is_lost ? "08006" : sqlstate, PQerrorMessage(connection_.get()), sql);
}

void Connection::roll_back_if_open() {
  if (PQtransactionStatus(connection_.get()) != PQTRANS_IDLE) execute("ROLLBACK");
}

Connection connect_patiently(const std::string& database, const std::string& host) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (true) {
    try {
      Connection connection(database, "", host);
      connection.execute("SELECT");
      return connection;
    } catch (const SqlError&) {
      if (std::chrono::steady_clock::now() > deadline) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
}

void recreate_database(const std::string& name, const std::string& host) {
  Connection connection = connect_patiently("", host);
  connection.execute("DROP DATABASE IF EXISTS " + name + " WITH (FORCE)");
  connection.execute("CREATE DATABASE " + name);
}

std::string role_creation(const std::string& name) {
  return "DO $$ BEGIN CREATE ROLE " + name + " LOGIN; EXCEPTION WHEN duplicate_object THEN END $$";
}

std::string quote_literal(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + "'";
}

}  // namespace incremental_load::support
