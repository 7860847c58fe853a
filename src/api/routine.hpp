// What every SQL-callable routine needs: the border, arguments by name, and result rows.
#pragma once

#include "pg/options.hpp"
#include "pg/statement/row_store.hpp"
#include "pg/values.hpp"

namespace incremental_load::api {

// One call of a routine. Arguments go by the names in its CREATE FUNCTION; NULL means not given.
class Call {
 public:
  // Warns of each interval that was written without a unit.
  explicit Call(FunctionCallInfo info);

  pg::Value value(std::string_view name) const;
  // An error if it is NULL.
  Datum required(std::string_view name) const;
  Oid type(std::string_view name) const;

  // Any type as it prints, dates in ISO style: '500' and 500 give the same.
  std::optional<std::string> text(std::string_view name) const;
  std::string required_text(std::string_view name) const;
  // An error if an element is NULL.
  std::optional<std::vector<std::string>> texts(std::string_view name) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  // A regclass that must name a relation that exists.
  Oid relation(std::string_view name) const;
  std::optional<Oid> optional_relation(std::string_view name) const;
  std::vector<Oid> relations(std::string_view name) const;

  // Those of the named arguments that were given.
  pg::Options options(std::span<const char* const> names) const;

  // For a routine that returns SETOF. Without a call of add_row() the result is empty.
  void add_row(const std::vector<pg::Value>& values);
  // For any other routine. Without a call of it the result is void, or NULL.
  void set_result(Datum result) { result_ = result; }

  FunctionCallInfo info() const { return info_; }
  Datum finish() const;

 private:
  int position(std::string_view name) const;
  TupleDesc result_descriptor() const;

  FunctionCallInfo info_;
  std::vector<std::string> names_;
  pg::Value result_;
};

Datum run_routine(FunctionCallInfo info, void (*body)(Call&));

}  // namespace incremental_load::api

// Defines the C symbol incremental_load_<name>, followed by its body, which sees `call`.
#define INCREMENTAL_LOAD_ROUTINE(name)                                   \
  static void name##_routine(::incremental_load::api::Call& call);       \
  extern "C" {                                                           \
  PG_FUNCTION_INFO_V1(incremental_load_##name);                          \
  Datum incremental_load_##name(PG_FUNCTION_ARGS) {                      \
    return ::incremental_load::api::run_routine(fcinfo, name##_routine); \
  }                                                                      \
  }                                                                      \
  static void name##_routine([[maybe_unused]] ::incremental_load::api::Call& call)
