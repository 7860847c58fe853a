#include "api/routine.hpp"

#include "load/fresh/worker.hpp"
#include "pg/bare_number.hpp"
#include "pg/catalog/installation.hpp"
#include "pg/scopes.hpp"

extern "C" {
#include <catalog/pg_proc.h>
#include <funcapi.h>
#include <utils/array.h>
}

namespace incremental_load::api {
namespace {

std::vector<std::string> input_names(Oid function) {
  char** names = nullptr;
  const int count = pg::call([&] {
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple)) elog(ERROR, "cache lookup failed for function %u", function);
    bool is_null = false;
    const Datum all_names = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proargnames, &is_null);
    const Datum modes = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proargmodes, &is_null);
    const int inputs = get_func_input_arg_names(all_names, modes, &names);
    ReleaseSysCache(tuple);
    return inputs;
  });
  return {names, names + count};
}

void require_no_nulls(Datum array, std::string_view name) {
  if (!pg::call([array] { return array_contains_nulls(DatumGetArrayTypeP(array)); })) return;
  throw pg::Error(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                  "argument " + pg::quoted(name) + " must not contain nulls",
                  "Remove the null element.");
}

ReturnSetInfo& result_set(FunctionCallInfo info) {
  return *reinterpret_cast<ReturnSetInfo*>(info->resultinfo);
}

}  // namespace

Call::Call(FunctionCallInfo info) : info_(info), names_(input_names(info->flinfo->fn_oid)) {
  if (info->flinfo->fn_retset) {
    // A set of single values has no descriptor of its own.
    const bool gives_rows =
        pg::call(type_is_rowtype, pg::call(get_func_rettype, info->flinfo->fn_oid));
    pg::call(InitMaterializedSRF, info, bits32{gives_rows ? 0U : MAT_SRF_USE_EXPECTED_DESC});
  }
  for (const std::string& name : names_) {
    const pg::Value given = value(name);
    if (given && type(name) == INTERVALOID) pg::warn_if_bare_number(name, *given);
  }
}

int Call::position(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) {
    throw pg::Error(ERRCODE_INTERNAL_ERROR, "the routine has no argument " + pg::quoted(name));
  }
  return static_cast<int>(found - names_.begin());
}

pg::Value Call::value(std::string_view name) const {
  const NullableDatum& argument = info_->args[position(name)];
  return argument.isnull ? std::nullopt : pg::Value(argument.value);
}

Oid Call::type(std::string_view name) const {
  return pg::call(get_fn_expr_argtype, info_->flinfo, position(name));
}

Datum Call::required(std::string_view name) const {
  if (const pg::Value given = value(name)) return *given;
  throw pg::Error(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                  "argument " + pg::quoted(name) + " must not be null", "Give it a value.");
}

std::optional<std::string> Call::text(std::string_view name) const {
  const pg::Value given = value(name);
  if (!given) return std::nullopt;
  pg::SettingsScope settings;
  settings.set_for_exact_output();
  return pg::print_value(*given, type(name));
}

std::string Call::required_text(std::string_view name) const { return pg::text_of(required(name)); }

std::optional<std::vector<std::string>> Call::texts(std::string_view name) const {
  const pg::Value given = value(name);
  if (!given) return std::nullopt;
  require_no_nulls(*given, name);
  return pg::texts_of(*given);
}

bool Call::flag(std::string_view name, bool otherwise) const {
  const pg::Value given = value(name);
  return given ? DatumGetBool(*given) : otherwise;
}

Oid Call::relation(std::string_view name) const {
  const Oid relation = DatumGetObjectId(required(name));
  if (!pg::relation_exists(relation)) {
    throw pg::Error(ERRCODE_UNDEFINED_TABLE,
                    "relation with OID " + std::to_string(relation) + " does not exist",
                    "Pass the name of a table as " + pg::quoted(name) + ".");
  }
  return relation;
}

std::optional<Oid> Call::optional_relation(std::string_view name) const {
  return value(name) ? std::optional(relation(name)) : std::nullopt;
}

std::vector<Oid> Call::relations(std::string_view name) const {
  const Datum array = required(name);
  require_no_nulls(array, name);
  const std::vector<Datum> elements = pg::array_elements(array);
  return {elements.begin(), elements.end()};
}

pg::Options Call::options(std::span<const char* const> names) const {
  pg::Options options;
  for (const char* name : names) {
    const pg::Value given = value(name);
    if (!given) continue;
    if (type(name) == TEXTARRAYOID) {
      options[name] = *texts(name);
    } else if (type(name) == JSONBOID) {
      options[name] = pg::option_map_from_jsonb(*given, name);
    } else {
      options[name] = *text(name);
    }
  }
  return options;
}

TupleDesc Call::result_descriptor() const { return result_set(info_).setDesc; }

void Call::add_row(const std::vector<pg::Value>& values) {
  if (static_cast<int>(values.size()) != result_descriptor()->natts) {
    throw pg::Error(ERRCODE_INTERNAL_ERROR, "a result row does not fit the routine's declaration");
  }
  std::vector<Datum> datums(values.size());
  const auto nulls = std::make_unique<bool[]>(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    datums[i] = values[i].value_or(0);
    nulls[i] = !values[i];
  }
  pg::call(tuplestore_putvalues, result_set(info_).setResult, result_descriptor(), datums.data(),
           nulls.get());
}

Datum Call::finish() const {
  if (!result_ && !info_->flinfo->fn_retset) {
    info_->isnull = pg::call(get_func_rettype, info_->flinfo->fn_oid) != VOIDOID;
  }
  return result_.value_or(0);
}

Datum run_routine(FunctionCallInfo info, void (*body)(Call&)) {
  return pg::enter([&] {
    pg::require_matching_version();
    load::revive_worker();
    Call call(info);
    body(call);
    return call.finish();
  });
}

}  // namespace incremental_load::api
